"""A model whose weights are held as bf12."""

import copy
import gc
import io
import weakref

import pytest
import safetensors.torch
import sm100emit
import torch
from conftest import DEVICE, needs_gpu, randn
from models import logits, make
from sm100emit._held import Held
from test_bf12 import same_bits


def twins(family="qwen2", **settings):
    """They run the same kernels' sums, so only a lost or stray write could part them."""
    plain = make(family, **settings)
    packed = copy.deepcopy(plain)
    sm100emit.patch(plain, batch_invariant=True)
    return plain, packed, sm100emit.patch(packed, pack="bf12", batch_invariant=True)


def formats(model):
    return {
        name: it.stack.packed and it.stack.packed.format
        for name, it in model.named_parameters()
        if isinstance(it, Held)
    }


def is_packed(model):
    return set(formats(model).values()) == {"bf12"}


@pytest.mark.parametrize("family", ["qwen2", "gemma", "mixtral"])
def test_the_logits_keep_their_bits(family, calls):
    plain, packed, report = twins(family, tie_word_embeddings=False)
    assert all(
        name in formats(packed)
        for name, _ in packed.named_parameters()
        if name.endswith(("proj.weight", "_proj", "head.weight"))
    )
    assert "lm_head" in report.replaced
    calls.clear()
    want = logits(plain)
    count = len(calls)
    assert logits(packed).equal(want)
    assert len(calls) == 2 * count
    assert logits(torch.compile(packed, backend="eager", fullgraph=True)).equal(want)
    assert is_packed(packed)


def test_the_plain_weights_are_freed_and_parameters_stay_themselves():
    model = make("llama")
    weight = model.model.layers[0].self_attn.k_proj.weight
    memory = weakref.ref(weight.untyped_storage())
    sm100emit.patch(model, pack="bf12")
    gc.collect()
    assert memory() is None
    assert weight is model.model.layers[0].self_attn.k_proj.weight
    assert isinstance(weight, torch.nn.Parameter)


def test_tied_embeddings_stay_tied():
    plain, packed, _ = twins(tie_word_embeddings=True)
    assert packed.lm_head.weight is packed.model.embed_tokens.weight
    assert "lm_head.weight" not in formats(packed)
    assert logits(packed).equal(logits(plain))


def test_saving_gives_the_bits_and_loading_packs_again(tmp_path):
    plain, packed, _ = twins(tie_word_embeddings=False)
    file = io.BytesIO()
    torch.save(packed.state_dict(), file)
    assert is_packed(packed)
    packed.save_pretrained(tmp_path)
    file.seek(0)
    for saved in (torch.load(file), safetensors.torch.load_file(tmp_path / "model.safetensors")):
        assert all(
            same_bits(saved[name].cpu(), it.cpu()) for name, it in plain.state_dict().items()
        )
    assert logits(packed).equal(logits(plain))
    assert is_packed(packed)

    other = make("qwen2", tie_word_embeddings=False).state_dict()
    for model in (plain, packed):
        model.load_state_dict(other)
    assert is_packed(packed)
    assert logits(packed).equal(logits(plain))


WRITES = {
    "in place": lambda w: w.mul_(2),
    "through data": lambda w: w.data.add_(0.125),
    "through a detached alias": lambda w: w.detach().neg_(),
    "an item": lambda w: w.__setitem__((3, slice(None)), 1),
    "through a view": lambda w: w.t()[5].fill_(0.5),
    "through other bits": lambda w: w.view(torch.int16)[::2].zero_(),
    "as out": lambda w: torch.add(w, w, out=w.data),
    "among others": lambda w: torch._foreach_mul_([w], -2),
    "by nn.init": torch.nn.init.eye_,
    "through its storage": lambda w: (
        w.new_empty(0).set_(w.untyped_storage(), w.storage_offset(), w.shape).mul_(2)
    ),
}


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("write", WRITES)
def test_a_write_takes_effect(write, mode):
    plain, packed, _ = twins()
    before = logits(plain)
    for model in (plain, packed):
        with mode():
            WRITES[write](model.model.layers[0].self_attn.v_proj.weight)
    assert not logits(plain).equal(before)
    assert logits(packed).equal(logits(plain))
    assert is_packed(packed)


def test_a_view_that_is_kept_stays_a_view():
    plain, packed, _ = twins()
    rows = [it.model.layers[0].mlp.up_proj.weight.data[:9] for it in (plain, packed)]
    for _ in range(2):
        for it in rows:
            it.mul_(-2)
        assert logits(packed).equal(logits(plain))
    del rows, it
    logits(packed)
    assert is_packed(packed)


def test_undo_unpacks():
    plain, packed, report = twins()
    report.undo()
    assert {type(it) for it in packed.parameters()} == {torch.nn.Parameter}
    assert all(map(same_bits, packed.parameters(), plain.parameters()))


@needs_gpu
@torch.no_grad()
def test_weights_that_a_graph_reads_refuse_writes():
    layer, x = torch.nn.Linear(256, 64).to(DEVICE, torch.bfloat16), randn(4, 256)
    sm100emit.patch(layer, pack="bf12")
    graph, want = torch.cuda.CUDAGraph(), layer(x)
    with torch.cuda.graph(graph):
        y = layer(x)
    safetensors.torch.save(layer.state_dict())
    for write in ("in place", "through a view"):
        with pytest.raises(RuntimeError):
            WRITES[write](layer.weight)
    graph.replay()
    assert y.equal(want)


@pytest.mark.parametrize("compiles", [False, True])
@torch.no_grad()
def test_a_capture_is_noticed(compiles, monkeypatch):
    layer, x = torch.nn.Linear(256, 64).to(DEVICE, torch.bfloat16), randn(4, 256)
    sm100emit.patch(layer, pack="bf12")
    run = torch.compile(layer, backend="aot_eager", fullgraph=True) if compiles else layer
    with monkeypatch.context() as capture:
        capture.setattr("sm100emit._op.is_capturing", lambda _: True)
        want = run(x)
    read = layer.weight.stack.packed
    safetensors.torch.save(layer.state_dict())
    for write in ("in place", "through a view"):
        with pytest.raises(RuntimeError, match=r"CUDA graph|inference tensor"):
            WRITES[write](layer.weight)
    assert layer(x).equal(want)
    assert layer.weight.stack.packed is read


def test_refusals():
    with pytest.raises(ValueError, match="'bf12' or None"):
        sm100emit.patch(make("llama"), pack="int4")
    with pytest.raises(ValueError, match="convert the model"):
        sm100emit.patch(make("llama").half(), pack="bf12")
