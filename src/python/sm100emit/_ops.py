"""The PyTorch ops. Weights are [N, K], as torch.nn.Linear keeps them; keywords are config keys."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor

from . import _gradients, _jobs, _packed_ops, _sharding
from ._op import Op
from ._packed import PackedWeight
from ._packed_ops import is_packed, or_plain, without_promise

_linear = Op(_jobs.linear, "x", "w", "bias", "residual")
_linear_parts = Op(_jobs.linear_parts, "x", "w", "w2", "w3", "bias", "bias2", "bias3", "residual")
_scaled_mm = Op(_jobs.scaled_mm)
_grouped_mm = Op(_jobs.grouped_mm, "x", "w")
_moe = Op(_jobs.moe, "x", "w13", "w2", "bias13", "bias2")
_mlp = Op(_jobs.mlp, "x", "w_gate_up", "w_down", "norm_weight", "residual", "w_up")
_rms_norm = Op(_jobs.rms_norm)

ACTIVATIONS = ("silu", "gelu", "gelu_tanh", "relu")
GATINGS = ("swiglu", "geglu", "geglu_tanh", "swiglu_clamped")
LAYOUTS = ("pairs", "blocks8", "halves")

Weight: TypeAlias = Tensor | PackedWeight
Parts: TypeAlias = Weight | Sequence[Weight]


def one_of(name: str, value: str, allowed: tuple[str, ...]) -> str:
    if value not in allowed:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(allowed)}")
    return value


def gating(epilogue: str, layout: str | None, w: Parts) -> tuple[str, str]:
    """Gates and ups in two tensors need no layout."""
    if isinstance(w, (tuple, list)):
        if len(w) != 2 or layout not in (None, "halves"):
            raise ValueError("gated weights in parts are (gate, up), and need no layout")
        layout = "halves"
    if layout is None:
        raise TypeError(f"layout must say which rows are gates: one of {', '.join(LAYOUTS)}")
    return one_of("epilogue", epilogue, GATINGS), one_of("layout", layout, LAYOUTS)


def multiply(
    x: Tensor,
    w: Any,
    bias: Any,
    residual: Tensor | None,
    scalars: tuple[str, str, str],
    config: Mapping[str, object],
    out: Tensor | None,
) -> Tensor:
    """The weights are one tensor or a few, and then so is the bias."""
    if not isinstance(w, (tuple, list, PackedWeight)):
        return _linear.run((x, w, bias, residual), scalars, config, out)
    if isinstance(w, PackedWeight) or is_packed(w):
        w, config = _packed_ops.joined(w, config)
        bias = torch.cat(bias) if isinstance(bias, (tuple, list)) else bias
        run = _packed_ops.multiply if isinstance(w, PackedWeight) else multiply
        return run(x, w, bias, residual, scalars, config, out)
    if bias is not None and (not isinstance(bias, (tuple, list)) or len(bias) != len(w)):
        raise TypeError(f"w has {len(w)} parts, so bias must be as many tensors")
    if not 1 <= len(w) <= 3 or scalars[1] != scalars[2]:
        raise ValueError("w may have up to 3 parts, and the bias then follows their rows")
    absent = (None,) * (3 - len(w))
    tensors = (x, *w, *absent, *(bias or (None,) * len(w)), *absent, residual)
    if torch.is_grad_enabled() and any(it is not None and it.requires_grad for it in tensors):
        config = without_promise(config)
        return multiply(x, torch.cat(w), bias and torch.cat(bias), residual, scalars, config, out)
    return _linear_parts.run(tensors, scalars[:2], config, out)


def linear(
    x: Tensor,
    w: Parts,
    bias: Parts | None = None,
    *,
    activation: str | None = None,
    residual: Tensor | None = None,
    out: Tensor | None = None,
    **config: object,
) -> Tensor:
    """activation(x @ w.T + bias) + residual. `out` may be `residual`, and w may be (q, k, v)."""
    epilogue = "none" if activation is None else one_of("activation", activation, ACTIVATIONS)
    return multiply(x, w, bias, residual, (epilogue, "", ""), config, out)


def swiglu(
    x: Tensor,
    w: Parts,
    bias: Parts | None = None,
    *,
    layout: str | None = None,
    bias_layout: str | None = None,
    out: Tensor | None = None,
    epilogue: str = "swiglu",
    **config: object,
) -> Tensor:
    """silu(gate) * up of x @ w.T + bias. w is (gate, up), or `layout` says which rows are which."""
    epilogue, layout = gating(epilogue, layout, w)
    scalars = (epilogue, layout, one_of("bias_layout", bias_layout or layout, LAYOUTS))
    return multiply(x, w, bias, None, scalars, config, out)


def scaled_mm(
    a: Tensor,
    w: Weight,
    scale_a: Tensor,
    scale_w: Tensor | None = None,
    *,
    bias: Tensor | None = None,
    out_dtype: torch.dtype = torch.bfloat16,
    global_scale_a: Tensor | None = None,
    global_scale_w: Tensor | None = None,
    scale_layout: str | None = None,
    **config: object,
) -> Tensor:
    """(a * scale_a) @ (w * scale_w).T + bias. The scales' types and shapes pick the scheme."""
    if isinstance(w, PackedWeight):
        if w.format not in ("fp8_row", "fp8_block", "mxfp4") or w.shuffled or scale_w is not None:
            raise ValueError(
                "a packed w is FP8 or mxfp4 with weight_only=False, and has its own scale_w"
            )
        codes = w.codes if w.format == "mxfp4" else w.codes.view(torch.float8_e4m3fn)
        w, scale_w, scale_layout = codes, w.scales, "strided"
    tensors = (a, w, scale_a, scale_w, bias, global_scale_a, global_scale_w)
    return _scaled_mm.run(tensors, (out_dtype, scale_layout or ""), config)


def grouped_mm(x: Tensor, w: Weight, offsets: Tensor, **config: object) -> Tensor:
    """Rows offsets[e - 1] to offsets[e] of x, times w[e].T. Later rows are zero."""
    if isinstance(w, PackedWeight) and w.format != "bf16":
        return _packed_ops.grouped_mm(x, w, offsets, config)
    return _grouped_mm.run((x, or_plain(w), offsets), (), config)


def moe(
    x: Tensor,
    w13: Weight,
    w2: Weight,
    topk_ids: Tensor,
    topk_weights: Tensor,
    *,
    layout: str,
    expert_map: Tensor | None = None,
    bias13: Tensor | None = None,
    bias2: Tensor | None = None,
    epilogue: str = "swiglu",
    **config: object,
) -> Tensor:
    """Each token's weighted sum over its experts' gated MLPs. Ids out of range add nothing."""
    rest, scalars = (
        (topk_ids, topk_weights, expert_map, bias13, bias2),
        gating(epilogue, layout, w13),
    )
    if is_packed(w13) or is_packed(w2):
        w13, w2, config = _packed_ops.made_alike(w13, w2, config)
    if is_packed(w13) or is_packed(w2):
        return _packed_ops.moe(x, w13, w2, rest, scalars, config)
    return _moe.run((x, w13, w2, *rest), scalars, config)


def mlp(
    x: Tensor,
    w_gate_up: Parts,
    w_down: Weight,
    *,
    layout: str | None = None,
    norm_weight: Tensor | None = None,
    eps: float = 1e-6,
    residual: Tensor | None = None,
    epilogue: str = "swiglu",
    **config: object,
) -> Tensor:
    """swiglu(rms_norm(x), w_gate_up) @ w_down.T + residual. Without its weight there is no norm."""
    scalars = (*gating(epilogue, layout, w_gate_up), eps)
    if is_packed(w_gate_up) or is_packed(w_down):
        return packed_mlp(x, w_gate_up, w_down, norm_weight, residual, scalars, config)
    gate, up = w_gate_up if isinstance(w_gate_up, (tuple, list)) else (w_gate_up, None)
    return _mlp.run((x, gate, w_down, norm_weight, residual, up), scalars, config)


def packed_mlp(
    x: Tensor,
    up: Any,
    down: Any,
    norm_weight: Tensor | None,
    residual: Tensor | None,
    scalars: tuple[str, str, float],
    config: Mapping[str, object],
) -> Tensor:
    """Weights of two kinds take an op each."""
    if _packed_ops.run_together(up, down) and up.shuffled == down.shuffled:
        return _packed_ops.mlp(x, up, down, (norm_weight, residual), scalars, config)
    epilogue, layout, eps = scalars
    of_norm = {key: it for key, it in config.items() if key.lower() == "norm_offset"}
    of_gates = {key: it for key, it in config.items() if key not in of_norm}
    of_down = {key: it for key, it in of_gates.items() if not key.lower().startswith("swiglu_")}
    normed = x if norm_weight is None else rms_norm(x, norm_weight, eps, **of_norm)
    hidden = multiply(normed, up, None, None, (epilogue, layout, layout), of_gates, None)
    return multiply(hidden, down, None, residual, ("none", "", ""), of_down, None)


def rms_norm(x: Tensor, weight: Tensor, eps: float = 1e-6, **config: object) -> Tensor:
    """x / sqrt(mean(x * x) + eps) * weight, over the last dimension."""
    return _rms_norm.run((x, weight), (eps,), config)


_linear.differentiate(_gradients.save, partial(_gradients.backward, linear))
_sharding.register()
