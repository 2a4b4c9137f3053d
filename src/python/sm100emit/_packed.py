"""Weights as narrow codes and their scales."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from . import _bf12, _codes
from ._jobs import FP4, UE8M0, need, need_type
from ._schemes import (
    HALF_TYPES,
    INTEGERS,
    SCHEMES,
    SMALLEST_GROUP,
    Scheme,
    check_row_length,
    scheme_of,
)

ELEMENTS_AT_A_TIME = 1 << 24
SHUFFLED_SCALES = (2.0**-100, 2.0**10)  # what the kernels for shuffled codes rely on


def by_rows(convert: Callable[[Tensor], Tensor], codes: Tensor) -> Tensor:
    """With temporaries far smaller than the weights."""
    result = torch.empty_like(codes, memory_format=torch.contiguous_format)
    rows = max(ELEMENTS_AT_A_TIME // codes.shape[-1], 1)
    for source, target in zip(
        *(it.flatten(0, -2).split(rows) for it in (codes, result)), strict=True
    ):
        target.copy_(convert(source))
    return result


def spread(table: Tensor, scheme: Scheme, n: int, k: int) -> Tensor:
    """A value for each weight, from one for each block."""
    table = table.repeat_interleave(scheme.block_rows, -2)[..., :n, :]
    return table.repeat_interleave(scheme.block_k, -1)[..., :k] if scheme.block_k else table


def with_aligned_rows(table: Tensor) -> Tensor:
    """Rows of 16 bytes load in the fewest pieces. Short ones are not worth their padding."""
    count, each = table.shape[-1], 16 // table.element_size()
    padded = table.new_empty(*table.shape[:-1], count + -count % each)
    return padded[..., :count].copy_(table) if count % each and count > each else table


@dataclass(frozen=True, eq=False)
class PackedWeight:
    """[N, K] or [E, N, K] weights for any op, from `pack`, `from_codes` or `from_checkpoint`."""

    format: str
    dtype: torch.dtype  # of unpack()
    group_size: int  # of int4 and int8, or 0 for a scale a row; of bf12, K
    weight_only: bool
    shuffled: bool
    codes: Tensor
    scales: Tensor
    zero_points: Tensor | None = None
    row_scales: Tensor | None = None  # nvfp4's global scale
    order: Tensor | None = None  # the column of x that each column of codes multiplies
    exceptions: Tensor | None = None  # of bf12, for all its matrices

    @property
    def shape(self) -> torch.Size:
        *lead, stored = self.codes.shape
        if self.is_lossless:
            return torch.Size((*lead, self.group_size))
        return torch.Size((*lead, stored * 8 // SCHEMES[self.format].bits))

    @property
    def is_lossless(self) -> bool:
        """It is bf12, or bf16 that would not shrink, which `codes` then is."""
        return self.format in ("bf12", "bf16")

    @property
    def device(self) -> torch.device:
        return self.codes.device

    @property
    def nbytes(self) -> int:
        return sum(it.nbytes for _, it in self.named_tensors())

    def __repr__(self) -> str:
        return f"PackedWeight({self.format}, {list(self.shape)}, {self.dtype}, {self.device})"

    def named_tensors(self) -> Iterator[tuple[str, Tensor]]:
        return ((name, it) for name, it in vars(self).items() if isinstance(it, Tensor))

    def map(self, change: Callable[[Tensor], Tensor]) -> "PackedWeight":
        return dataclasses.replace(self, **{name: change(it) for name, it in self.named_tensors()})

    def to(self, device: torch.device | str | int) -> "PackedWeight":
        return self.map(lambda it: it.to(torch.device(device)))

    def cuda(self) -> "PackedWeight":
        return self.to("cuda")

    def scale_values(self) -> Tensor:
        return _codes.ue8m0_values(self.scales) if self.format == "mxfp4" else self.scales.float()

    def unpack(self, dtype: torch.dtype | None = None) -> Tensor:
        """The 16-bit values that the codes stand for."""
        if self.exceptions is not None:
            return _bf12.unpack((self.codes, self.scales, self.exceptions), self.group_size).to(
                dtype or self.dtype
            )
        if self.is_lossless:
            return self.codes.to(dtype or self.dtype, copy=True)
        if self.codes.dim() == 3:
            result = self.codes.new_empty(self.shape, dtype=dtype or self.dtype)
            for i, matrix in enumerate(result):
                matrix.copy_(self.map(lambda it, i=i: it[i]).unpack(dtype))  # type: ignore[misc]
            return result
        scheme, (n, k) = scheme_of(self.format, self.group_size), self.shape
        codes = _codes.unshuffle(self.codes) if self.shuffled else self.codes
        codes = _codes.split_nibbles(codes) if scheme.bits == 4 else codes
        if self.format in INTEGERS:
            zero = self.zero_points
            values = codes.float() - (
                1 << scheme.bits - 1 if zero is None else spread(zero, scheme, n, k)
            )
        else:
            values = (
                _codes.e2m1_values(codes)
                if scheme.bits == 4
                else codes.view(torch.float8_e4m3fn).float()
            )
        values *= spread(self.scale_values(), scheme, n, k)
        if self.row_scales is not None:
            values *= self.row_scales[:, None]
        values = values.to(dtype or self.dtype)
        return values if self.order is None else values[:, self.order.argsort()]

    def may_shuffle(self) -> bool:
        """A tiny scale does no harm to a block of zeros."""
        if self.is_lossless:
            return False
        if SCHEMES[self.format].bits != 4 or self.shape[-1] % _codes.RUN or not self.codes.numel():
            return False
        if self.codes.is_meta or self.shuffled or not self.weight_only:
            return False
        sizes = self.scale_values().abs()
        tiny = (sizes < SHUFFLED_SCALES[0]) & (sizes > 0)
        if self.format == "mxfp4":
            blocks = self.codes.unflatten(-1, (-1, _codes.RUN // 2))[tiny]
            tiny = blocks & 0x77 != 0
        return bool((sizes <= SHUFFLED_SCALES[1]).all()) and not bool(tiny.any())

    def with_fast_layout(self) -> "PackedWeight":
        """The same weights, with 4-bit codes in the order that loads fastest. It takes a copy."""
        if not self.may_shuffle():
            return self
        zero_points = None if self.zero_points is None else with_aligned_rows(self.zero_points)
        codes, scales = by_rows(_codes.shuffle, self.codes), with_aligned_rows(self.scales)
        return dataclasses.replace(
            self, shuffled=True, codes=codes, scales=scales, zero_points=zero_points
        )

    def as_stored(self) -> "PackedWeight":
        if not self.shuffled:
            return self
        return dataclasses.replace(
            self, shuffled=False, codes=by_rows(_codes.unshuffle, self.codes)
        )

    def __reduce__(self) -> tuple[object, ...]:
        """bf12 and the shuffled order may change in any release, so they are never saved."""
        if self.is_lossless:
            return lossless, (self.unpack(),)
        return restore, (vars(self.as_stored()), self.shuffled)


def lossless(w: Tensor) -> PackedWeight:
    need_type("w", w.dtype, [torch.bfloat16])
    tables = _bf12.pack(w.detach()) if w.numel() else None
    if tables is None:
        plain = w.detach().clone(memory_format=torch.contiguous_format)
        return PackedWeight("bf16", w.dtype, w.shape[-1], True, False, plain, w.new_empty(0))
    codes, heads, exceptions = tables
    return PackedWeight(
        "bf12", w.dtype, w.shape[-1], True, False, codes, heads, exceptions=exceptions
    )


def restore(members: dict[str, object], was_shuffled: bool) -> PackedWeight:
    weight = PackedWeight(**members)  # type: ignore[arg-type]
    return weight.with_fast_layout() if was_shuffled else weight


def join(parts: Sequence[PackedWeight], *, as_experts: bool = False) -> PackedWeight:
    """One above the other, or as the matrices of so many experts."""
    if len({it.shuffled for it in parts}) > 1:
        parts = [it.as_stored() for it in parts]
    first = parts[0]
    kinds = {(it.format, it.group_size, it.scales.dtype, it.zero_points is None) for it in parts}
    if len(kinds) > 1 or any(it.order is not None for it in parts):
        raise ValueError("packed weights that are joined need one format, and no activation order")
    if (
        first.format == "fp8_block"
        and not as_experts
        and any(it.shape[-2] % 128 for it in parts[:-1])
    ):
        raise ValueError("fp8_block weights can be joined only where a block of 128 rows ends")
    members = {}
    for name, _ in first.named_tensors():
        tensors = [getattr(it, name) for it in parts]
        members[name] = (
            torch.stack(tensors) if as_experts else torch.cat(tensors, first.codes.dim() - 2)
        )
    return dataclasses.replace(first, **members)


def in_groups_that_run(table: Tensor, k: int) -> tuple[Tensor, int]:
    """A group that is no power of two becomes several with one scale."""
    groups = table.shape[-1]
    if not groups or k % groups or k // groups % SMALLEST_GROUP:
        raise ValueError(
            f"scales has shape {list(table.shape)}; for K = {k}, a row must have K / group_size, "
            f"such as {k // 128 if k % 128 == 0 else k // 32}, or just one"
        )
    size = k // groups
    own = size & -size
    return (table if own == size else table.repeat_interleave(size // own, -1)), own


def from_codes(
    format: str,
    codes: Tensor,
    scales: Tensor,
    *,
    zero_points: Tensor | None = None,
    global_scale: Tensor | float | None = None,
    dtype: torch.dtype | None = None,
    weight_only: bool = True,
    shuffle: bool = True,
) -> PackedWeight:
    """From [N, K] codes of 8 bits, or [N, K/2] bytes of two. Only `shuffle` copies them."""
    if format == "bf12":
        raise ValueError("bf12 is never stored; make it with pack")
    scheme = scheme_of(format, 0)
    accepted = [torch.float8_e4m3fn] if scheme.b_type == "e4m3" else [torch.uint8, torch.int32]
    need_type("codes", codes.dtype, accepted + [FP4] * (scheme.b_type == "e2m1"))
    if codes.dim() not in (2, 3):
        raise ValueError(
            f"codes has shape {list(codes.shape)}; it must have 2 sides, or 3 for experts"
        )
    codes, scales = codes.detach().view(torch.uint8), scales.detach()
    *lead, n, stored = codes.shape
    k, group_size = stored * 8 // scheme.bits, 0
    dtype = dtype or (scales.dtype if scales.dtype == torch.float16 else torch.bfloat16)

    if scales.dtype == UE8M0:
        scales = scales.view(torch.uint8)
    if scales.shape == (*lead, n) or (
        format == "fp8_row" and scales.numel() == codes.shape[:-2].numel()
    ):
        scales = scales.reshape(*lead, -1, 1).expand(*lead, n, 1)
    if zero_points is not None:
        if format not in INTEGERS:
            raise ValueError(f"{format} has no zero points")
        need("zero_points", zero_points, torch.uint8, *scales.shape)
        zero_points, _ = in_groups_that_run(zero_points, k)
    if format in INTEGERS and scales.dim() and (scales.shape[-1] != 1 or zero_points is not None):
        scales, group_size = in_groups_that_run(scales, k)
    scheme = scheme_of(format, group_size)
    if scheme.scale_types == (torch.float32,):
        scales = _codes.ue8m0_values(scales) if scales.dtype == torch.uint8 else scales
        scales = scales.float() if scales.dtype in HALF_TYPES else scales
    check_row_length(scheme, k)
    need_type("scales", scales.dtype, scheme.scale_types)
    need("scales", scales, scales.dtype, *lead, *scheme.scale_shape(n, k))

    zero_points = None if zero_points is None else zero_points.contiguous()
    row_scales = row_scales_of(format, global_scale, codes)
    weight = PackedWeight(
        format,
        dtype,
        group_size,
        weight_only,
        False,
        codes,
        scales.contiguous(),
        zero_points,
        row_scales,
    )
    return weight.with_fast_layout() if shuffle else weight


def row_scales_of(format: str, global_scale: Tensor | float | None, codes: Tensor) -> Tensor | None:
    if (global_scale is None) == (format == "nvfp4"):
        raise ValueError(
            "nvfp4, and no other format, needs the global_scale that multiplies its scales"
        )
    if global_scale is None:
        return None
    given = torch.as_tensor(global_scale, dtype=torch.float32, device=codes.device).detach()
    rows, matrices = codes.shape[:-1], codes.shape[:-2]
    if given.shape != rows and given.shape != matrices and given.numel() != 1:
        raise ValueError(
            f"global_scale has shape {list(given.shape)}; "
            f"it must be {list(rows)} or {list(matrices)}"
        )
    return (
        given
        if given.shape == rows
        else given.reshape(*given.shape[: len(matrices)], 1).expand(rows)
    ).contiguous()
