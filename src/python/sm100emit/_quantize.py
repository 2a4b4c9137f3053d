"""Quantizes activations for scaled_mm."""

import torch
from torch import Tensor

from . import _jobs
from ._op import Op

_quantize = Op(_jobs.quantize, writes=("scales",))


def quantize(
    x: Tensor,
    scaling: str,
    *,
    norm_weight: Tensor | None = None,
    eps: float = 1e-6,
    scale: Tensor | None = None,
    **config: object,
) -> tuple[Tensor, Tensor]:
    """Codes and scales of x, or of its RMSNorm. `scale` is the tensor's, or nvfp4's global one."""
    if scaling not in _jobs.ROW_SCALINGS:
        raise ValueError(
            f"scaling is {scaling!r}; it must be one of {', '.join(_jobs.ROW_SCALINGS)}"
        )
    if scaling == "tensor":
        if scale is None:
            raise TypeError("a scale for the whole tensor is not found here; pass it as scale")
        return _quantize.run((x, scale, norm_weight, None), (scaling, eps), config), scale
    _, block, scale_type = _jobs.ROW_SCALINGS[scaling]
    count = -(-x.shape[-1] // block) if block else 1
    if scale_type == torch.float32:  # a GEMM reads these a column at a time
        scales = x.new_empty(count, *x.shape[:-1], dtype=scale_type).movedim(0, -1)
    else:
        scales = x.new_empty(*x.shape[:-1], count, dtype=scale_type)
    return _quantize.run((x, scales, norm_weight, scale), (scaling, eps), config), scales
