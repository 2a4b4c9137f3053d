import copy
import os

import pytest
import sm100emit
import torch
import transformers
from conftest import DEVICE, SIMULATED

# Hidden size, intermediate size, heads, key heads and head size of a real model of each family.
FAMILIES = {
    "llama": (2048, 8192, 32, 8, 64),
    "qwen2": (896, 4864, 14, 2, 64),
    "qwen3": (1024, 3072, 16, 8, 128),
    "mistral": (4096, 14336, 32, 8, 128),
    "gemma": (2048, 16384, 8, 1, 256),
    "gemma3_text": (1152, 6912, 4, 1, 256),
    "mixtral": (4096, 14336, 32, 8, 128),
    "qwen3_moe": (2048, 768, 32, 4, 128),
}
TINY = (64, 64, 2, 1, 32)


def make(family, sizes=TINY):
    hidden, intermediate, heads, key_heads, head = sizes
    experts = {
        "mixtral": {"num_local_experts": 4, "num_experts_per_tok": 2},
        "qwen3_moe": {
            "num_experts": 4,
            "num_experts_per_tok": 2,
            "moe_intermediate_size": intermediate,
        },
    }
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=256,
        hidden_size=hidden,
        intermediate_size=intermediate,
        num_hidden_layers=1 if sizes is TINY else 2,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        head_dim=head,
        initializer_range=hidden**-0.5,
        **experts.get(family, {}),
    )
    with torch.device(DEVICE):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    for parameter in model.parameters():
        if parameter.dim() == 1:  # norms and biases start out doing nothing
            parameter.data += 0.2 * torch.randn_like(parameter)
    return model.eval()


@torch.no_grad()
def logits(model, length=6):
    tokens = torch.randint(256, (2, length), generator=torch.Generator().manual_seed(1))
    return model(tokens.to(DEVICE)).logits.float()


def assert_as_close_to_fp32(model):
    """By the median token, since a near tie in a router can send any run's token elsewhere."""
    lengths = [6] if SIMULATED else [8, 150]
    wide = copy.deepcopy(model).float()
    wide.set_experts_implementation("eager")
    exact, before = ([logits(it, n) for n in lengths] for it in (wide, model))
    report = sm100emit.patch(model)
    for n, want, unpatched in zip(lengths, exact, before, strict=True):
        patched = logits(model, n)
        ours, theirs = ((it - want).norm(dim=-1).median().item() for it in (patched, unpatched))
        print(f"error of {2 * n} tokens' logits: {ours:.4f} patched, {theirs:.4f} unpatched")
        assert not patched.equal(unpatched)
        assert ours <= 1.1 * theirs
    return report


def bytes_held(model):
    storages = [it.untyped_storage() for it in model.parameters()]
    return sum({it.data_ptr(): it.nbytes() for it in storages}.values())


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_are_as_close_to_fp32_as_before(family):
    report = assert_as_close_to_fp32(make(family, TINY if SIMULATED else FAMILIES[family]))
    assert {"mlp", "moe"} & set(report.replaced.values())
    assert {name.split(".")[-1] for name in report.left} <= {"embed_tokens", "gate"}  # the router


@pytest.mark.skipif("TEST_MODEL" not in os.environ, reason="TEST_MODEL names no pretrained model")
def test_pretrained_weights():
    name = os.environ["TEST_MODEL"]
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
    assert_as_close_to_fp32(model.to(DEVICE))


def test_memory_names_and_saving_are_intact_and_undo_restores(tmp_path):
    model = make("qwen2")
    state, size, before = copy.deepcopy(model.state_dict()), bytes_held(model), logits(model)
    report = sm100emit.patch(model)
    assert "replaced 1: mlp" in str(report) and "left 1: " in str(report)
    assert bytes_held(model) == size
    assert not sm100emit.patch(model).replaced
    model.save_pretrained(tmp_path)
    loaded = type(model).from_pretrained(tmp_path, dtype=torch.bfloat16).to(DEVICE)
    for it in (model, loaded):
        torch.testing.assert_close(it.state_dict(), state, rtol=0, atol=0)
    report.undo()
    assert logits(model).equal(before) and bytes_held(model) == size


def test_follows_new_weights_types_and_copies():
    model, other = make("llama"), make("llama")
    sm100emit.patch(model)
    sm100emit.patch(other)
    first = copy.deepcopy(model)
    want, original = logits(other), logits(model)
    for assign in (False, True):
        model.load_state_dict(copy.deepcopy(other.state_dict()), assign=assign)
        assert logits(model).equal(want)
        model.load_state_dict(first.state_dict())
    assert logits(first).equal(original)
    assert logits(model.float().bfloat16()).equal(logits(first.float().bfloat16()))
    torch.testing.assert_close(logits(model.half()), original, rtol=0, atol=0.1)


def test_a_layer_that_changes_later_is_noticed():
    model, plain = make("llama"), make("llama")
    plain.load_state_dict(model.state_dict())
    sm100emit.patch(model)
    before = logits(model)
    for it in (model, plain):
        layer = it.model.layers[0]
        layer.self_attn.v_proj.bias = torch.nn.Parameter(
            torch.ones_like(layer.self_attn.v_proj.weight[:, 0])
        )
        layer.mlp.up_proj.weight = torch.nn.Parameter(-layer.mlp.up_proj.weight)
    assert (logits(model) - before).abs().max() > 1
    torch.testing.assert_close(logits(model), logits(plain), rtol=0, atol=0.1)


def test_training_and_hooks_still_work():
    model, calls = make("llama"), []
    sm100emit.patch(model)
    tokens = torch.arange(4, device=DEVICE)[None]
    model(tokens, labels=tokens).loss.backward()
    assert all(it.grad.abs().sum() > 0 for it in model.parameters())
    model.model.layers[0].mlp.up_proj.register_forward_hook(lambda *_: calls.append(1))
    logits(model)
    assert calls == [1]


def test_a_patched_model_compiles_to_one_graph():
    model = make("llama")
    sm100emit.patch(model)
    assert logits(torch.compile(model, backend="eager", fullgraph=True)).equal(logits(model))


def test_fp32_models_are_left_alone():
    report = sm100emit.patch(make("llama").float())
    assert not report.replaced
    assert "float32" in report.left["lm_head"]
