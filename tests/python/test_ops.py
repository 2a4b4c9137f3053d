"""The ops that have no gradient."""

import pytest
import sm100emit
import torch
from conftest import DEVICE, assert_near, randn, weights
from torch.nn import functional as F

OPS = torch.ops.sm100emit


def fp8(*shape):
    """Small integers, whose sums even Hopper's narrow FP8 accumulator keeps exact."""
    return torch.randint(-3, 4, shape).to(DEVICE, torch.float8_e4m3fn)


def scales(*shape):
    return (torch.rand(shape) + 0.5).to(DEVICE)


def gated_mlp(x, w_gate_up, w_down):
    gate, up = (x.double() @ w_gate_up.double().T).chunk(2, -1)
    return F.silu(gate) * up @ w_down.double().T


def normed(x, weight):
    return F.rms_norm(x.double(), weight.shape, weight.double(), 1e-5)


def routing(m, experts, top_k):
    chosen, ids = torch.randn(m, experts).softmax(-1).topk(top_k)
    return ids.to(DEVICE), chosen.to(DEVICE)


@pytest.mark.parametrize(
    ("a_shape", "w_shape"),
    [
        ((), (1,)),
        ((2, 3), (40,)),
        ((2, 3, 1), (40, 1)),
        ((2, 3, 1), (1, 40)),
        ((), (40, 1)),
        ((2, 3, 1), ()),
    ],
)
def test_scaled_mm_by_tensor_and_by_row(a_shape, w_shape):
    a, w, bias = fp8(2, 3, 128), fp8(40, 128), randn(40)
    scale_a, scale_w = scales(*a_shape), scales(*w_shape)
    want = (a.double() @ w.double().T).view(6, 40) * scale_a.view(-1, 1) * scale_w.view(
        1, -1
    ) + bias
    assert_near(sm100emit.scaled_mm(a, w, scale_a, scale_w, bias=bias), want.view(2, 3, 40))


def test_scaled_mm_by_block_with_transposed_scales():
    a, w, scale_a, scale_w = fp8(6, 336), fp8(136, 336), scales(3, 6).t(), scales(2, 3)
    wide_a = a.double() * scale_a.repeat_interleave(128, 1)[:, :336]
    wide_w = w.double() * scale_w.repeat_interleave(128, 0).repeat_interleave(128, 1)[:136, :336]
    got = sm100emit.scaled_mm(a, w, scale_a, scale_w, out_dtype=torch.float32)
    assert_near(got, wide_a @ wide_w.T)
    with pytest.raises(ValueError, match=r"scale_w \[3, 2\]"):
        sm100emit.scaled_mm(a, w, scale_a, scale_w.t())


@pytest.mark.parametrize("index_type", [torch.int32, torch.int64])
def test_grouped_mm_with_zeros_past_the_last_offset(index_type):
    x, w, ends = randn(24, 64), weights(4, 32, 64), [0, 7, 7, 20]
    want = [it.double() @ w[e].double().T for e, it in enumerate(x.tensor_split(ends)[:-1])]
    offsets = torch.tensor(ends, dtype=index_type, device=DEVICE)
    randn(24, 32)  # leaves stale values where the output will lie
    got = sm100emit.grouped_mm(x, w, offsets)
    assert_near(got[:20], torch.cat(want))
    assert not got[20:].any()


def test_moe_whole_and_split_by_an_expert_map():
    x, w13, w2 = randn(6, 64), weights(4, 128, 64), weights(4, 64, 64)
    ids, chosen = routing(6, 4, 2)
    shares = [
        gated_mlp(x, w13[e], w2[e]) * (chosen * (ids == e)).sum(1, keepdim=True) for e in range(4)
    ]
    assert_near(sm100emit.moe(x, w13, w2, ids, chosen, layout="halves"), sum(shares), roundings=4)
    here = torch.tensor([-1, 0, -1, 1], device=DEVICE)
    got = sm100emit.moe(x, w13[1::2], w2[1::2], ids.int(), chosen, layout="halves", expert_map=here)
    assert_near(got, shares[1] + shares[3], roundings=6)


def test_mlp_with_and_without_norm_and_residual():
    x, w_gate_up, w_down, norm = randn(2, 3, 64), weights(192, 64), weights(64, 96), randn(64)
    got = sm100emit.mlp(x, w_gate_up, w_down, layout="halves")
    assert_near(got, gated_mlp(x, w_gate_up, w_down), roundings=4)
    got = sm100emit.mlp(
        x, w_gate_up, w_down, layout="halves", norm_weight=norm, eps=1e-5, residual=x
    )
    assert_near(got, gated_mlp(normed(x, norm), w_gate_up, w_down) + x, roundings=6)


def test_rms_norm():
    x, weight = randn(2, 3, 96, scale=0.01), randn(96)
    # As in Llama, the row is rounded before it meets the weight; as in Gemma, not with an offset.
    assert_near(sm100emit.rms_norm(x, weight, 1e-5), normed(x, weight), roundings=2)
    assert_near(sm100emit.rms_norm(x, weight, 1e-5, norm_offset=1), normed(x, weight.double() + 1))


def test_unaligned_views():
    x, norm = randn(3, 65)[:, 1:], randn(65)[1:]
    w_gate_up, w_down = weights(150, 64), weights(64, 75)
    assert_near(sm100emit.rms_norm(x, norm, 1e-5), normed(x, norm), roundings=2)
    got = sm100emit.mlp(x, w_gate_up, w_down, layout="halves", residual=x)
    assert_near(got, gated_mlp(x, w_gate_up, w_down) + x, roundings=4)


def test_mx_and_nvfp4_scales_on_blackwell(blackwell):
    values = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])
    a, w = (torch.randint(256, (rows, 128), dtype=torch.uint8) for rows in (6, 40))

    def wide(packed, scale):
        codes = torch.stack([packed & 15, packed >> 4], -1).flatten(1)
        return values[codes.long()].double() * scale.double().repeat_interleave(
            256 // scale.shape[1], 1
        )

    for dtype, blocks in ((torch.float8_e8m0fnu, 8), (torch.float8_e4m3fn, 16)):
        scale_a, scale_w = (scales(len(it), blocks).to(dtype) for it in (a, w))
        want = wide(a, scale_a) @ wide(w, scale_w).T
        assert_near(sm100emit.scaled_mm(a, w, scale_a, scale_w, scale_layout="strided"), want)
    with pytest.raises(TypeError, match="scale_layout"):
        sm100emit.scaled_mm(a, w, scale_a, scale_w)
    extras = {"scale_layout": "strided", "fast_accum": True}
    extras |= {"global_scale_a": torch.tensor(0.25), "global_scale_w": torch.tensor([3.0])}
    assert_near(sm100emit.scaled_mm(a, w, scale_a, scale_w, **extras), 0.75 * want)


def test_a_missing_gradient_raises():
    result = sm100emit.rms_norm(randn(2, 64).requires_grad_(), randn(64))
    with pytest.raises(RuntimeError, match="no autograd formula"):
        result.sum().backward()


def test_opcheck():
    x, w13, w2 = randn(4, 64), weights(2, 128, 64), weights(2, 64, 64)
    offsets = torch.tensor([1, 4], dtype=torch.int32, device=DEVICE)
    quantized = fp8(4, 128), fp8(32, 128), scales(4), scales(32), None, None, None
    sm100emit.rms_norm(x, x[0])  # the ops are registered on first use
    torch.library.opcheck(OPS.rms_norm, (x, x[0], 1e-6, ""))
    torch.library.opcheck(OPS.grouped_mm, (x, w2, offsets, ""))
    experts = x, w13, w2, *routing(4, 2, 1), None, randn(2, 128), randn(2, 64)
    torch.library.opcheck(OPS.moe, (*experts, "swiglu", "pairs", ""))
    torch.library.opcheck(OPS.mlp, (x, w13[0], w2[0], x[0], x, None, "swiglu", "pairs", 1e-6, ""))
    # The check of the schema compares inputs with allclose, which PyTorch lacks for FP8.
    checks = ("test_autograd_registration", "test_faketensor", "test_aot_dispatch_dynamic")
    torch.library.opcheck(
        OPS.scaled_mm, (*quantized, torch.bfloat16, "strided", ""), test_utils=checks
    )
