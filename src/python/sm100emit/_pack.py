"""Rounds 16-bit weights to the nearest codes of a narrow format, which for bf12 are exact."""

import torch
from torch import Tensor
from torch.nn import functional as F

from . import _codes
from ._jobs import need_type
from ._packed import ELEMENTS_AT_A_TIME, PackedWeight, from_codes, lossless, spread
from ._schemes import HALF_TYPES, INTEGERS, Scheme, check_row_length, scheme_of

LARGEST = {"e4m3": 448, "e2m1": 6}
Rounded = tuple[Tensor, Tensor, Tensor]  # codes, scales and zero points


def extremes(w: Tensor, scheme: Scheme) -> tuple[Tensor, Tensor]:
    """The least and the greatest of each block, with 0 between them."""
    (n, k), (rows, columns) = w.shape, scheme.scale_shape(*w.shape)
    depth = scheme.block_k or k
    padded = F.pad(w, (0, columns * depth - k, 0, rows * scheme.block_rows - n))
    blocks = padded.view(rows, scheme.block_rows, columns, depth)
    return blocks.amin((1, 3)).clamp(max=0), blocks.amax((1, 3)).clamp(min=0)


def rounded_up(sizes: Tensor, dtype: torch.dtype) -> Tensor:
    """So that no weight is clipped."""
    near = sizes.to(dtype)
    if dtype == torch.float32:
        return near
    return torch.where(near < sizes, (near.view(torch.int16) + 1).view(dtype), near)


def in_steps(w: Tensor, steps: Tensor) -> Tensor:
    return torch.where(steps == 0, 0, w / steps)


def to_integers(w: Tensor, scheme: Scheme, dtype: torch.dtype, has_zero_points: bool) -> Rounded:
    low, high = extremes(w, scheme)
    last = (1 << scheme.bits) - 1
    steps = high / last - low / last if has_zero_points else torch.maximum(high, -low) / (last / 2)
    scales = rounded_up(steps, dtype if scheme.block_k else torch.float32)
    zero = (
        in_steps(-low, scales).round() if has_zero_points else torch.full_like(low, (last + 1) / 2)
    )
    codes = in_steps(w, spread(scales, scheme, *w.shape)).round() + spread(zero, scheme, *w.shape)
    return codes.clamp(0, last).to(torch.uint8), scales, zero.to(torch.uint8)


def to_floats(w: Tensor, scheme: Scheme, global_scale: Tensor) -> Rounded:
    low, high = extremes(w, scheme)
    steps = scales = torch.maximum(high, -low) / LARGEST[scheme.b_type]
    if scheme.scaling == "mxfp4":
        scales = ((steps.view(torch.int32) + 0x7FFFFF) >> 23).to(torch.uint8)
        steps = _codes.ue8m0_values(scales)
    elif scheme.scaling == "nvfp4":
        scales = in_steps(steps, global_scale).clamp(max=LARGEST["e4m3"]).to(torch.float8_e4m3fn)
        steps = scales.float() * global_scale
    values = in_steps(w, spread(steps, scheme, *w.shape))
    if scheme.bits == 4:
        return _codes.nearest_e2m1(values), scales, scales
    return values.clamp(-LARGEST["e4m3"], LARGEST["e4m3"]).to(torch.float8_e4m3fn), scales, scales


@torch.no_grad()  # type: ignore[untyped-decorator]
def pack(
    w: Tensor,
    format: str = "bf12",
    *,
    group_size: int | None = 128,
    zero_points: bool = False,
    weight_only: bool = True,
) -> PackedWeight:
    """`w` is [N, K] or [E, N, K]. For int4 and int8, a `group_size` of None gives a scale a row."""
    need_type("w", w.dtype, HALF_TYPES)
    if w.dim() not in (2, 3) or not (w.numel() or format == "bf12"):
        raise ValueError(
            f"w has shape {list(w.shape)}; it must be [N, K] or [E, N, K], and not empty"
        )
    if zero_points and not (format in INTEGERS and group_size):
        raise ValueError("zero points are for int4 and int8 in groups")
    if format == "bf12":
        return lossless(w)
    if not weight_only and format in INTEGERS:
        raise ValueError(f"no card multiplies {format} activations here; leave weight_only true")
    scheme, k = scheme_of(format, group_size or 0), w.shape[-1]
    check_row_length(scheme, k)
    matrices = w.reshape(-1, *w.shape[-2:])
    peaks = torch.maximum(matrices.amax((1, 2)), -matrices.amin((1, 2))).float()
    if not peaks.isfinite().all():
        raise ValueError(f"w has an infinity or a NaN, which {format} cannot hold")

    global_scales = peaks / (LARGEST["e2m1"] * LARGEST["e4m3"])
    rows = max(ELEMENTS_AT_A_TIME // k // scheme.block_rows, 1) * scheme.block_rows
    pieces = []
    for matrix, global_scale in zip(matrices, global_scales, strict=True):
        for part in matrix.split(rows):
            codes, *tables = (
                to_integers(part.float(), scheme, w.dtype, zero_points)
                if format in INTEGERS
                else to_floats(part.float(), scheme, global_scale)
            )
            pieces.append((_codes.join_nibbles(codes) if scheme.bits == 4 else codes, *tables))
    codes, scales, zeros = (
        torch.cat(it).view(*w.shape[:-2], -1, it[0].shape[-1]) for it in zip(*pieces, strict=True)
    )
    del pieces
    return from_codes(
        format,
        codes,
        scales,
        zero_points=zeros if zero_points else None,
        global_scale=global_scales.view(w.shape[:-2]) if format == "nvfp4" else None,
        dtype=w.dtype,
        weight_only=weight_only,
    )
