"""Packed weights in every op."""

import copy
import io

import pytest
import sm100emit
import torch
from conftest import DEVICE, assert_near, needs_gpu, randn, weights
from sm100emit import from_checkpoint, from_codes, pack
from test_ops import gated_mlp, normed, routing
from torch.nn import functional as F

# How far each may stray from a normal weight, as a share of its root mean square.
FORMATS = {
    "int4": ("int4", {}, 0.12),
    "int4 with zero points": ("int4", {"group_size": 32, "zero_points": True}, 0.09),
    "int4 by row": ("int4", {"group_size": None}, 0.13),
    "int8": ("int8", {}, 0.008),
    "int8 by row": ("int8", {"group_size": None}, 0.009),
    "fp8_row": ("fp8_row", {}, 0.03),
    "fp8_block": ("fp8_block", {}, 0.03),
    "mxfp4": ("mxfp4", {}, 0.13),
    "nvfp4": ("nvfp4", {}, 0.11),
}
each_format = pytest.mark.parametrize("name", FORMATS)
each_type = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])


def packed(name, *shape, dtype=torch.bfloat16, **keys):
    format, own, _ = FORMATS[name]
    return pack(weights(*shape, dtype=dtype), format, **own, **keys)


def exact(w):
    """Scales that the sums take are not rounded into the weights."""
    in_sums = w.format in ("fp8_row", "nvfp4") or w.scales.shape[-1] == 1
    return w.unpack(torch.float32 if in_sums else None).double()


def error(got, want):
    return (got.double() - want.double()).norm() / want.double().norm()


@each_type
@each_format
def test_packing_rounds_to_nearest(name, dtype):
    format, keys, allowed = FORMATS[name]
    w = weights(2, 136, 256, dtype=dtype)
    w[0, :3] = 0
    p = pack(w, format, **keys)
    assert (p.shape, p.format, p.unpack().dtype) == (w.shape, format, dtype)
    assert allowed / 2 < error(p.unpack(), w) < allowed
    assert not p.unpack()[0, :3].any()
    assert p.nbytes < w.nbytes * (0.52 if "8" in format else 0.3)


@each_type
@each_format
def test_linear(name, dtype):
    x, w = randn(2, 3, 256, dtype=dtype), packed(name, 136, 256, dtype=dtype)
    bias, residual = randn(136, dtype=dtype), randn(2, 3, 136, dtype=dtype)
    want = F.silu(x.double() @ exact(w).T + bias) + residual
    assert_near(sm100emit.linear(x, w, bias, activation="silu", residual=residual), want)


@pytest.mark.parametrize("size", [1e-36, 1e-20, 3e4, 1e30])
@pytest.mark.parametrize("format", ["int4", "int8", "mxfp4", "fp8_block"])
def test_tiny_and_huge_weights_widen_to_their_own_bits(format, size):
    w = pack(randn(64, 256, scale=size), format)
    assert torch.equal(
        sm100emit.linear(torch.eye(256).to(DEVICE, torch.bfloat16)[96:136], w), w.unpack().T[96:136]
    )


@pytest.mark.parametrize("name", ["int4 with zero points", "fp8_block", "nvfp4"])
def test_layers(name):
    x, up, down = randn(5, 128), packed(name, 512, 128), packed(name, 128, 256)
    norm = randn(128)
    got = sm100emit.mlp(x, up, down, layout="halves", norm_weight=norm, eps=1e-5, residual=x)
    assert_near(got, gated_mlp(normed(x, norm), exact(up), exact(down)) + x, 5)

    experts = packed(name, 3, 40, 128)
    got = sm100emit.grouped_mm(x, experts, torch.tensor([2, 2, 5], device=DEVICE))
    assert_near(
        got, torch.cat([x[:2].double() @ exact(experts)[0].T, x[2:].double() @ exact(experts)[2].T])
    )


def test_experts_as_gpt_oss_has_them():
    """A row of scales is 6 bytes here, as it is 90 there: no multiple of a word."""
    stored = {}
    for name, shape in (("gate_up_proj", (4, 384, 192)), ("down_proj", (4, 192, 192))):
        p = packed("mxfp4", *shape).as_stored()
        stored |= {
            f"{name}_blocks": p.codes.unflatten(-1, (-1, 16)),
            f"{name}_scales": p.scales.contiguous(),
        }
    x, (ids, gates), bias13, bias2 = (
        randn(7, 192, scale=4),
        routing(7, 4, 2),
        randn(4, 384),
        randn(4, 192),
    )
    for shuffle in (False, True):
        w13, w2 = (
            from_checkpoint(stored, "mxfp4", it, shuffle=shuffle)
            for it in ("gate_up_proj", "down_proj")
        )
        assert (w2.codes.data_ptr() == stored["down_proj_blocks"].data_ptr()) != shuffle
        sums = torch.einsum("mk,mpnk->mpn", x.double(), exact(w13)[ids]) + bias13[ids]
        gate, up = sums[..., 0::2].clamp(max=7), sums[..., 1::2].clamp(-7, 7)
        hidden = (up + 1) * gate * torch.sigmoid(1.702 * gate)
        each = torch.einsum("mpn,mpkn->mpk", hidden, exact(w2)[ids]) + bias2[ids]
        keys = {"layout": "pairs", "epilogue": "swiglu_clamped", "bias13": bias13, "bias2": bias2}
        assert_near(
            sm100emit.moe(x, w13, w2, ids, gates, **keys), (each * gates[..., None]).sum(1), 5
        )


def test_parts_and_weights_of_two_kinds():
    x, gate, up = randn(5, 128), packed("int4", 128, 128), packed("int4", 128, 128)
    for down in (packed("fp8_row", 128, 128), weights(128, 128)):
        plain = down if torch.is_tensor(down) else exact(down)
        want = gated_mlp(x, torch.cat([exact(gate), exact(up)]), plain)
        assert_near(sm100emit.mlp(x, (gate, up), down, weights_constant=True), want, 5)


@pytest.mark.parametrize("name", ["fp8_row", "fp8_block"])
def test_activations_are_quantized_on_request(name):
    x, w = randn(5, 256), packed(name, 128, 256, weight_only=False)
    codes, scales = sm100emit.quantize(x, name.replace("fp8_", "").replace("block", "block128"))
    rounded = codes.double() * scales.repeat_interleave(256 // scales.shape[1], 1)
    assert 0.015 < error(rounded, x) < 0.03
    want = rounded @ w.unpack(torch.float32).double().T
    assert_near(sm100emit.linear(x, w), want, 2)
    assert_near(sm100emit.scaled_mm(codes, w, scales), want, 2)
    up = packed(name, 512, 256, weight_only=False)
    down = packed(name, 256, 256, weight_only=False)
    got = sm100emit.mlp(x, up, down, layout="halves")
    assert 0.02 < error(got, gated_mlp(x, exact(up), exact(down))) < 0.08


def test_a_card_without_fp4_widens_it():
    x, w = randn(5, 128), packed("mxfp4", 64, 128, weight_only=False)
    if DEVICE == "cpu" or torch.cuda.get_device_capability()[0] < 10:
        assert_near(sm100emit.linear(x, w), x.double() @ exact(w).T)


@pytest.mark.parametrize("keys", [{}, {"weight_only": False}])
def test_compiles_to_one_graph(keys):
    w = packed("fp8_row" if keys else "int4", 128, 128, **keys)
    up, down = packed("mxfp4", 256, 128), packed("mxfp4", 128, 128)

    def block(x, w):
        return sm100emit.mlp(sm100emit.linear(x, w), up, down, layout="pairs") + 1

    compiled = torch.compile(
        block, fullgraph=True, dynamic=True, backend="aot_eager" if DEVICE == "cpu" else "inductor"
    )
    for m in (3, 20):
        x = randn(m, 128)
        assert torch.equal(compiled(x, w), block(x, w))


@needs_gpu
def test_first_use_inside_a_cuda_graph():
    x, w, graph = randn(9, 384), packed("int4", 200, 384), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = sm100emit.linear(x, w, weights_constant=True)
    x.copy_(randn(9, 384))
    graph.replay()
    assert_near(y, x.double() @ exact(w).T)


def test_copies_keep_the_values_and_files_hold_no_shuffled_codes():
    w, file = packed("int4 with zero points", 8, 64), io.BytesIO()
    torch.save(w, file)
    assert w.shuffled and w.codes.cpu().numpy().tobytes() not in file.getvalue()
    file.seek(0)
    for other in (torch.load(file, weights_only=False), copy.deepcopy(w), w.to("cpu")):
        assert other.shuffled and torch.equal(other.unpack().cpu(), w.unpack().cpu())


def test_gptq_with_an_activation_order():
    codes, zeros = (torch.randint(16, it, device=DEVICE) for it in ((128, 16), (4, 16)))
    scales, groups = (
        randn(4, 16, dtype=torch.float16),
        (torch.randperm(128, device=DEVICE) // 32).int(),
    )
    places = 4 * torch.arange(8, device=DEVICE)
    layer = {
        "qweight": (codes.view(16, 8, 16) << places[:, None]).sum(1).int(),
        "qzeros": (zeros.view(4, 2, 8) << places).sum(2).int(),
        "scales": scales,
        "g_idx": groups,
    }
    want = ((codes - zeros[groups]) * scales[groups].double()).T
    less_one = layer | {"qzeros": layer["qzeros"] - 0x11111111}
    for w in (from_checkpoint(layer, "gptq_v2"), from_checkpoint(less_one, "gptq")):
        assert torch.equal(w.unpack(), want.half())
        identity = torch.eye(128, dtype=torch.bfloat16, device=DEVICE)
        assert torch.equal(sm100emit.linear(identity, w), want.bfloat16().T)


CODES, SCALES = torch.zeros(8, 128, dtype=torch.uint8), torch.ones(8, 2, dtype=torch.float16)


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: pack(weights(8, 2880), "int4"), "32, 64 or None"),
        (lambda: pack(weights(8, 192), "int4", group_size=96), "32, 64 or None"),
        (lambda: pack(weights(8, 48), "mxfp4"), "multiple of 32"),
        (lambda: pack(weights(8, 128), "int3"), "int4, int8"),
        (lambda: pack(weights(8, 128) / 0, "int8"), "infinity"),
        (lambda: pack(weights(8, 128), "nvfp4", zero_points=True), "int4 and int8"),
        (lambda: from_codes("int4", CODES, SCALES[:, :1].expand(8, 3)), "such as 2"),
        (lambda: from_codes("int4", CODES, SCALES.T.contiguous()), r"must be \[8, 8\]"),
        (lambda: from_codes("int4", CODES, SCALES.float()), "bfloat16 or torch.float16"),
        (lambda: from_codes("int4", CODES, SCALES, zero_points=CODES[:, :3]), r"must be \[8, 2\]"),
        (lambda: from_codes("int4", CODES, SCALES, zero_points=SCALES), "must be torch.uint8"),
        (lambda: from_codes("mxfp4", CODES, CODES[:, :16]), r"must be \[8, 8\]"),
        (
            lambda: from_codes("nvfp4", CODES, CODES[:, :16].view(torch.float8_e4m3fn)),
            "global_scale",
        ),
        (lambda: from_checkpoint({"qweight": CODES}, "awq"), "needs 'qzeros'"),
        (lambda: sm100emit.linear(randn(2, 64), packed("int4", 8, 128)), r"must be \[8, 64\]"),
    ],
)
def test_refusals_say_what_would_work(make, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        make()
