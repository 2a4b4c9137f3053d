"""bf12 keeps every bit."""

import copy
import io

import pytest
import sm100emit
import torch
from conftest import DEVICE, assert_near, needs_gpu, randn, weights
from sm100emit import _bf12, pack
from test_ops import routing

EVERY_PATTERN = torch.arange(-(1 << 15), 1 << 15).to(torch.int16).view(torch.bfloat16)


def same_bits(a, b):
    return a.shape == b.shape and a.contiguous().view(torch.int16).equal(
        b.contiguous().view(torch.int16)
    )


def with_outliers(*shape):
    """A few, so large that their rows' other weights could not share their scale."""
    w = weights(*shape)
    w.view(-1)[torch.randperm(w.numel())[: w.numel() // 4000]] *= 1e5
    return w


def test_every_bit_pattern_comes_back():
    """Such a matrix would stay plain, so this goes to the kernels."""
    for patterns in (EVERY_PATTERN, EVERY_PATTERN[torch.randperm(1 << 16)]):
        w = patterns.view(32, 2048).to(DEVICE)
        heads, room = (w.new_empty(n, 2, dtype=torch.int32) for n in (len(w), w.numel() + 1))
        codes = _bf12._pack.run((w, heads, room), (), {})
        assert same_bits(_bf12.unpack((codes, heads, room), 2048), w)


@pytest.mark.parametrize("shape", [(1, 300), (37, 129), (3, 20, 576), (5, 4099)])
@pytest.mark.parametrize("size", [1e-38, 1e-20, 1, 1e3])
def test_hostile_matrices_shrink_and_come_back(shape, size):
    w = randn(*shape, scale=size) * (torch.rand(shape, device=DEVICE) < 0.5)
    w.view(-1)[7:11] = torch.tensor([torch.nan, torch.inf, -0.0, 3e38])
    p = pack(w)
    assert (p.format, p.shape) == ("bf12", w.shape)
    assert same_bits(p.unpack(), w)


def test_normal_weights_take_three_quarters():
    w = weights(192, 576)
    assert pack(w).nbytes <= 0.76 * w.nbytes


@pytest.mark.parametrize("kind", ["narrow", "noise", "outliers", "empty"])
def test_what_would_not_pay_stays_plain(kind):
    w = weights(*{"narrow": (40, 8), "empty": (0, 256)}.get(kind, (40, 256)))
    if kind == "noise":
        w = w * torch.randint(-60, 0, w.shape, device=DEVICE).exp2().bfloat16()
    if kind == "outliers":
        w[:, ::100] *= 1000
    p, x = pack(w), randn(3, w.shape[1])
    assert (p.format, p.nbytes) == ("bf16", w.nbytes)
    assert same_bits(p.unpack(), w)
    assert same_bits(sm100emit.linear(x, p), sm100emit.linear(x, w))


@pytest.mark.parametrize(("m", "n", "k"), [(1, 72, 1024), (20, 137, 333), (150, 64, 520)])
def test_a_product_has_the_plain_bits(m, n, k):
    x, w, bias = randn(m, k), with_outliers(n, k), randn(n)
    p = pack(w)
    assert len(p.exceptions) > 1
    got, want = (sm100emit.linear(x, it, bias, batch_invariant=True) for it in (p, w))
    assert same_bits(got, want)


@pytest.mark.parametrize("layout", ["pairs", "blocks8", "halves"])
def test_layers_have_the_plain_bits(layout):
    x, norm, keys = randn(5, 192), randn(192), {"layout": layout, "batch_invariant": True}
    up, down = with_outliers(3, 256, 192), with_outliers(3, 192, 128)
    offsets, picks = torch.tensor([2, 2, 5], device=DEVICE), routing(5, 3, 2)

    def results(first, second):
        return (
            sm100emit.swiglu(x, first(up[0]), **keys),
            sm100emit.mlp(x, first(up[0]), second(down[0]), norm_weight=norm, residual=x, **keys),
            sm100emit.grouped_mm(x, first(up), offsets, batch_invariant=True),
            sm100emit.moe(x, first(up), second(down), *picks, **keys),
        )

    plain = results(torch.clone, torch.clone)
    for second in (pack, torch.clone):
        assert all(map(same_bits, results(pack, second), plain))


def test_parts_and_compilation():
    x, parts = randn(4, 128), [weights(n, 128) for n in (64, 32)]
    assert_near(
        sm100emit.linear(x, [pack(it) for it in parts]), x.double() @ torch.cat(parts).double().T
    )
    up, down, norm = weights(256, 128), weights(128, 128), randn(128)
    block = torch.compile(sm100emit.mlp, fullgraph=True, dynamic=True, backend="aot_eager")
    got = block(x, pack(up), pack(down), layout="halves", norm_weight=norm)
    assert same_bits(got, sm100emit.mlp(x, pack(up), pack(down), layout="halves", norm_weight=norm))


def test_a_file_holds_the_plain_values():
    w, file = with_outliers(40, 256), io.BytesIO()
    torch.save(pack(w), file)
    assert w.cpu().view(torch.uint8).numpy().tobytes() in file.getvalue()
    file.seek(0)
    for p in (torch.load(file, weights_only=False), copy.deepcopy(pack(w))):
        assert p.format == "bf12"
        assert same_bits(p.unpack(), w)


@needs_gpu
def test_weights_on_the_cpu_pack_on_the_gpu():
    w = weights(40, 256).cpu()
    assert pack(w).device == w.device
    assert same_bits(pack(w).unpack(), w)


def test_f16_is_refused():
    with pytest.raises((TypeError, ValueError), match="bfloat16"):
        pack(weights(8, 256, dtype=torch.float16))
