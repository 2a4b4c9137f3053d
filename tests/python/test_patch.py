import copy
import gc
import os
import weakref

import pytest
import sm100emit
import torch
import transformers
from conftest import DEVICE, SIMULATED, assert_near, needs_gpu, randn
from models import FAMILIES, TINY, logits, make


def hold_routing(model, picks):
    """A near tie could send a token to another expert, so all runs take the first one's picks."""

    def replay(name):
        return lambda _, args: (args[0], *picks.setdefault((name, len(args[0])), args[1:]))

    for name, module in model.named_modules():
        if name.endswith(".experts"):
            module.register_forward_pre_hook(replay(name))


def assert_as_close_to_fp32(model):
    lengths, picks = [6] if SIMULATED else [8, 150], {}
    wide = copy.deepcopy(model).float()
    wide.set_experts_implementation("eager")
    for it in (wide, model):
        hold_routing(it, picks)
    before, exact = ([logits(it, n) for n in lengths] for it in (model, wide))
    report = sm100emit.patch(model)
    for n, want, unpatched in zip(lengths, exact, before, strict=True):
        patched = logits(model, n)
        ours, theirs = ((it - want).norm(dim=-1) for it in (patched, unpatched))
        print(f"worst of {2 * n} tokens: {ours.max():.4f} patched, {theirs.max():.4f} unpatched")
        assert not patched.equal(unpatched)
        assert ours.median() <= 1.1 * theirs.median()
        assert ours.max() <= 1.5 * theirs.max()
    return report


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


def test_a_layer_takes_few_calls_also_when_compiled(calls):
    model = make("qwen2")
    sm100emit.patch(model)
    eager = logits(model)
    # A norm, q with k and v, the output, the MLP block; then the last norm and the head.
    assert len(calls) == 6
    assert logits(torch.compile(model, backend="eager", fullgraph=True)).equal(eager)
    assert len(calls) == 12


def storages(model):
    return [(it.data_ptr(), it.untyped_storage().nbytes()) for it in model.parameters()]


def test_parameters_are_untouched_and_undo_restores():
    model = make("qwen2")
    places, classes, before = storages(model), [*map(type, model.modules())], logits(model)
    report = sm100emit.patch(model)
    logits(model)
    assert "replaced 1: mlp" in str(report) and "left 1: " in str(report)
    assert storages(model) == places
    assert not sm100emit.patch(model).replaced
    report.undo()
    assert logits(model).equal(before) and [*map(type, model.modules())] == classes


def test_no_memory_outlives_a_model_or_a_move():
    model = make("llama")
    report = sm100emit.patch(model)
    logits(model)
    gc.disable()
    try:
        twin = copy.deepcopy(model)
        assert [size for _, size in storages(twin)] == [it.nbytes for it in model.parameters()]
        held = [
            weakref.ref(it.untyped_storage()) for it in (*model.parameters(), *twin.parameters())
        ]
        twin.to("meta")
        del model
        assert not any(it() is not None for it in held)
    finally:
        gc.enable()
    assert report.replaced


def test_arguments_by_name_or_left_out(calls):
    model, plain = make("llama"), make("llama")
    plain.load_state_dict(model.state_dict())
    sm100emit.patch(model)
    x = randn(1, 4, 64)
    angles = model.model.rotary_emb(x, torch.arange(4, device=DEVICE)[None])
    for use, count in (
        (lambda it: it.mlp.up_proj(input=x), 1),
        (lambda it: it.mlp(x=x), 1),
        (lambda it: it.input_layernorm(hidden_states=x), 1),
        (lambda it: it(x, position_embeddings=angles), 4),
        (lambda it: it(x, None, position_embeddings=angles), 4),
    ):
        calls.clear()
        with torch.no_grad():
            assert_near(use(model.model.layers[0]), use(plain.model.layers[0]), roundings=8)
        assert len(calls) == count


@pytest.mark.parametrize("layout", [torch.strided, torch.jagged])
def test_nested_tensors_are_left_to_pytorch(layout):
    layer = torch.nn.Linear(64, 32).to(DEVICE, torch.bfloat16).requires_grad_(False)
    x = torch.nested.nested_tensor([randn(2, 64), randn(3, 64)], layout=layout)
    before = layer(x).unbind()
    sm100emit.patch(layer)
    torch.testing.assert_close(layer(x).unbind(), before, rtol=0, atol=0)


def test_a_model_that_is_converted_later_runs_our_kernels(calls):
    model = make("llama").float()
    report = sm100emit.patch(model)
    logits(model)
    assert not calls and not report.replaced and "float32" in report.left["lm_head"]
    logits(model.bfloat16())
    assert len(calls) == 6 and report.replaced["lm_head"] == "linear"


@needs_gpu
def test_and_so_does_one_that_is_moved_later(calls):
    model = make("llama").cpu()
    report = sm100emit.patch(model)
    assert "move it to a GPU" in report.left["lm_head"]
    logits(model.cuda())
    assert len(calls) == 6 and "lm_head" in report.replaced


def test_a_forward_that_was_replaced_before_is_left(monkeypatch):
    model = make("llama")
    norm = type(model.model.norm)
    stock = norm.forward
    monkeypatch.setattr(norm, "forward", lambda self, x: 2 * stock(self, x))
    before = logits(model)
    assert "replaced" in sm100emit.patch(model).left["model.norm"]
    assert_near(logits(model).bfloat16(), before, roundings=16)


@pytest.mark.parametrize(
    ("keywords", "advice"),
    [
        ({"weights_constnat": True}, "weights_constant"),
        ({"max_sms": 0}, "1 to"),
        ({"kind": "moe"}, "twice"),
    ],
)
def test_a_bad_keyword_raises_at_once(keywords, advice):
    with pytest.raises(ValueError, match=advice):
        sm100emit.patch(torch.nn.Linear(8, 8), **keywords)
