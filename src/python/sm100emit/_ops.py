"""The PyTorch ops. Weights are [N, K], as torch.nn.Linear keeps them; keywords are config keys."""

from functools import partial

import torch
from torch import Tensor

from . import _gradients, _jobs, _sharding
from ._op import Op

_linear = Op(_jobs.linear, "x", "w", "bias", "residual")
_scaled_mm = Op(_jobs.scaled_mm)
_grouped_mm = Op(_jobs.grouped_mm, "x", "w")
_moe = Op(_jobs.moe, "x", "w13", "w2")
_mlp = Op(_jobs.mlp, "x", "w_gate_up", "w_down", "norm_weight", "residual")
_rms_norm = Op(_jobs.rms_norm)

ACTIVATIONS = ("silu", "gelu", "gelu_tanh", "relu")
GATINGS = ("swiglu", "geglu", "geglu_tanh", "swiglu_clamped")
LAYOUTS = ("pairs", "blocks8", "halves")


def one_of(name: str, value: str, allowed: tuple[str, ...]) -> str:
    if value not in allowed:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(allowed)}")
    return value


def gating(epilogue: str, layout: str) -> tuple[str, str]:
    return one_of("epilogue", epilogue, GATINGS), one_of("layout", layout, LAYOUTS)


def linear(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    activation: str | None = None,
    residual: Tensor | None = None,
    out: Tensor | None = None,
    **config: object,
) -> Tensor:
    """activation(x @ w.T + bias) + residual. `out` may be `residual`."""
    epilogue = "none" if activation is None else one_of("activation", activation, ACTIVATIONS)
    return _linear.run((x, w, bias, residual), (epilogue, ""), config, out)


def swiglu(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    layout: str,
    out: Tensor | None = None,
    epilogue: str = "swiglu",
    **config: object,
) -> Tensor:
    """silu(gate) * up of x @ w.T + bias, where `layout` says which rows of w are which."""
    return _linear.run((x, w, bias, None), gating(epilogue, layout), config, out)


def scaled_mm(
    a: Tensor,
    w: Tensor,
    scale_a: Tensor,
    scale_w: Tensor,
    *,
    bias: Tensor | None = None,
    out_dtype: torch.dtype = torch.bfloat16,
    global_scale_a: Tensor | None = None,
    global_scale_w: Tensor | None = None,
    scale_layout: str = "strided",
    **config: object,
) -> Tensor:
    """(a * scale_a) @ (w * scale_w).T + bias. The scales' types and shapes pick the scheme."""
    tensors = (a, w, scale_a, scale_w, bias, global_scale_a, global_scale_w)
    return _scaled_mm.run(tensors, (out_dtype, scale_layout), config)


def grouped_mm(x: Tensor, w: Tensor, offsets: Tensor, **config: object) -> Tensor:
    """Rows offsets[e - 1] to offsets[e] of x, times w[e].T. Later rows are left unwritten."""
    return _grouped_mm.run((x, w, offsets), (), config)


def moe(
    x: Tensor,
    w13: Tensor,
    w2: Tensor,
    topk_ids: Tensor,
    topk_weights: Tensor,
    *,
    layout: str,
    expert_map: Tensor | None = None,
    epilogue: str = "swiglu",
    **config: object,
) -> Tensor:
    """Each token's weighted sum over its experts' gated MLPs. Ids out of range add nothing."""
    return _moe.run(
        (x, w13, w2, topk_ids, topk_weights, expert_map), gating(epilogue, layout), config
    )


def mlp(
    x: Tensor,
    w_gate_up: Tensor,
    w_down: Tensor,
    *,
    layout: str,
    norm_weight: Tensor | None = None,
    eps: float = 1e-6,
    residual: Tensor | None = None,
    epilogue: str = "swiglu",
    **config: object,
) -> Tensor:
    """swiglu(rms_norm(x), w_gate_up) @ w_down.T + residual. Without its weight there is no norm."""
    tensors = (x, w_gate_up, w_down, norm_weight, residual)
    return _mlp.run(tensors, (*gating(epilogue, layout), eps), config)


def rms_norm(x: Tensor, weight: Tensor, eps: float = 1e-6, **config: object) -> Tensor:
    """x / sqrt(mean(x * x) + eps) * weight, over the last dimension."""
    return _rms_norm.run((x, weight), (eps,), config)


_linear.differentiate(_gradients.save, partial(_gradients.backward, linear))
_sharding.register()
