"""Every op beside its PyTorch form, on sizes that the planner was not fitted to.

Each case gives PyTorch's call and ours for one set of operands. benchmark.py times them, and
src/bench/shapes/unseen.txt has the same sizes for the command.
"""

import sys
from pathlib import Path

import sm100emit
import torch
from torch.nn import functional as F

sys.path.append(str(Path(__file__).parents[2] / "src" / "bench"))
from torch_peers import moe_layer, random, route

FP8 = torch.float8_e4m3fn
ROWS = (3, 52, 340, 1750)
N, K = 5376, 2816
EXPERTS, TOP_K, EXPERT_WIDTH = 32, 4, 1408


def weights(*shape):
    return random(*shape, scale=shape[-1] ** -0.5)


def linear(m):
    x, w = random(m, K), weights(N, K)
    return lambda: F.linear(x, w), lambda: sm100emit.linear(x, w)


def linear_gelu(m):
    x, w, bias = random(m, K), weights(N, K), random(N)
    return (
        lambda: torch._addmm_activation(bias, x, w.T, use_gelu=True),
        lambda: sm100emit.linear(x, w, bias, activation="gelu_tanh"),
    )


def linear_residual(m):
    x, w, y = random(m, N), weights(K, N), random(m, K)
    return lambda: y.addmm_(x, w.T), lambda: sm100emit.linear(x, w, residual=y, out=y)


def linear_gradients(m):
    x, w, dy = random(m, K).requires_grad_(), weights(N, K).requires_grad_(), random(m, N)

    @torch.enable_grad()
    def through(op):
        return torch.autograd.grad(op(x, w), (x, w), dy)

    return lambda: through(F.linear), lambda: through(sm100emit.linear)


def gated(y):
    gate, up = y.chunk(2, -1)
    return F.silu(gate) * up


def swiglu(m):
    x, w = random(m, K), weights(2 * N, K)
    return lambda: gated(F.linear(x, w)), lambda: sm100emit.swiglu(x, w, layout="halves")


def scaled(m, scale_a, scale_w):
    a, w = random(m, K, dtype=FP8), random(N, K, dtype=FP8)
    return (
        lambda: torch._scaled_mm(a, w.T, scale_a, scale_w.T, out_dtype=torch.bfloat16),
        lambda: sm100emit.scaled_mm(a, w, scale_a, scale_w),
    )


def scales(*shape):
    return torch.rand(shape, device="cuda")


def scaled_mm_tensor(m):
    return scaled(m, scales(1, 1), scales(1, 1))


def scaled_mm_row(m):
    return scaled(m, scales(m, 1), scales(N, 1))


def scaled_mm_block128(m):
    m += -m % 4  # as PyTorch needs
    return scaled(m, scales(K // 128, m).T, scales(N // 128, K // 128))


def grouped_mm(m):
    x, w = random(m * TOP_K, K), weights(EXPERTS, EXPERT_WIDTH, K)
    counts = route(m, EXPERTS, TOP_K, "uniform").flatten().bincount(minlength=EXPERTS)
    ends = counts.cumsum(0, dtype=torch.int32)
    return lambda: torch._grouped_mm(x, w.mT, offs=ends), lambda: sm100emit.grouped_mm(x, w, ends)


def moe(m):
    w13, w2 = weights(EXPERTS, 2 * EXPERT_WIDTH, K), weights(EXPERTS, K, EXPERT_WIDTH)
    operands = random(m, K), w13, w2, route(m, EXPERTS, TOP_K, "uniform"), random(m, TOP_K)
    return lambda: moe_layer(*operands), lambda: sm100emit.moe(*operands, layout="halves")


def torch_block(x, norm, w_gate_up, w_down):
    return x + F.linear(gated(F.linear(F.rms_norm(x, norm.shape, norm, 1e-6), w_gate_up)), w_down)


def our_block(x, norm, w_gate_up, w_down, **keys):
    keys |= {"layout": "halves", "norm_weight": norm, "residual": x}
    return sm100emit.mlp(x, w_gate_up, w_down, **keys)


def mlp(m):
    operands = random(m, K), random(K), weights(2 * N, K), weights(K, N)
    return lambda: torch_block(*operands), lambda: our_block(*operands)


def rms_norm(m):
    x, w = random(m, K), random(K)
    return lambda: F.rms_norm(x, w.shape, w, 1e-6), lambda: sm100emit.rms_norm(x, w)


CASES = (
    linear,
    linear_gelu,
    linear_residual,
    linear_gradients,
    swiglu,
    scaled_mm_tensor,
    scaled_mm_row,
    scaled_mm_block128,
    grouped_mm,
    moe,
    mlp,
    rms_norm,
)
