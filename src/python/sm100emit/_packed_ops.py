"""What the ops do with packed weights."""

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

import torch
from torch import Tensor

from . import _packed_jobs
from ._op import Op, autocast
from ._packed import PackedWeight, join
from ._quantize import quantize
from ._schemes import SCHEMES
from ._text import contract

_linear = Op(_packed_jobs.packed_linear, "bias", "residual")
_grouped_mm = Op(_packed_jobs.packed_grouped_mm)
_mlp = Op(_packed_jobs.packed_mlp, "x", "norm_weight", "residual")
_moe = Op(_packed_jobs.packed_moe, "x", "bias13", "bias2")

Keys = Mapping[str, object]


def or_plain(w: Any) -> Any:
    """One that did not shrink is a tensor to the ops."""
    return w.codes if isinstance(w, PackedWeight) and w.format == "bf16" else w


def is_packed(w: object) -> TypeGuard[PackedWeight | Sequence[PackedWeight]]:
    first = w[0] if isinstance(w, (tuple, list)) and w else w
    return isinstance(first, PackedWeight)


def without_promise(config: Keys) -> dict[str, object]:
    return {key: it for key, it in config.items() if key.lower() != "weights_constant"}


def joined(w: PackedWeight | Sequence[PackedWeight], config: Keys) -> tuple[Any, Keys]:
    """One packed weight, or a tensor where that is quicker to have."""
    if isinstance(w, PackedWeight):
        return or_plain(w), config
    if not all(isinstance(it, PackedWeight) for it in w):
        raise TypeError("some parts of w are packed; pack them all, or none")
    whole = torch.cat([it.unpack() for it in w]) if all(it.is_lossless for it in w) else join(w)
    return whole, without_promise(config)


def made_alike(up: Any, down: Any, config: dict[str, object]) -> tuple[Any, Any, dict[str, object]]:
    """One layer's kernels take one format, so bf12 beside a plain weight is unpacked."""
    up, down = or_plain(up), or_plain(down)
    packed = [it for it in (up, down) if isinstance(it, PackedWeight)]
    if len(packed) != 1 or not packed[0].is_lossless:
        return up, down, config
    up, down = (it.unpack() if it is packed[0] else it for it in (up, down))
    return up, down, without_promise(config)


@functools.cache
def _multiplies(scaling: str, device: torch.device) -> bool:
    with torch.cuda.device(device if device.type == "cuda" else -1):
        try:
            contract(target="native", scaling=scaling)
        except ValueError:
            return False
    return True


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def multiplies(scaling: str, device: torch.device) -> bool:
    """Whether the card multiplies two operands of this scheme."""
    return _multiplies(scaling, device)


def quantizes(w: PackedWeight) -> bool:
    """nvfp4 activations would need a global scale that was calibrated."""
    return (
        not w.weight_only
        and w.row_scales is None
        and multiplies(SCHEMES[w.format].scaling, w.device)
    )


def description(w: PackedWeight) -> str:
    group_size = operator.index(w.group_size)  # torch.compile would take it for a size that varies
    return _packed_jobs.describe(w.format, group_size, not quantizes(w), w.shuffled)


def tensors_of(w: PackedWeight) -> _packed_jobs.Weight:
    return w.codes, w.scales, w.zero_points if w.exceptions is None else w.exceptions, w.row_scales


def operands(x: Tensor, w: PackedWeight) -> tuple[Tensor | None, ...]:
    if w.order is not None:
        if x.shape[-1:] != w.order.shape:
            raise ValueError(f"x has shape {list(x.shape)}; it must be [..., {len(w.order)}]")
        x = x.index_select(-1, w.order)
    rows = quantize(x, SCHEMES[w.format].scaling) if quantizes(w) else (x, None)
    return (*rows, *tensors_of(w))


def multiply(
    x: Tensor,
    w: PackedWeight,
    bias: Tensor | None,
    residual: Tensor | None,
    scalars: tuple[str, str, str],
    config: Keys,
    out: Tensor | None,
) -> Tensor:
    x = autocast(x)
    return _linear.run(
        (*operands(x, w), bias, residual), (*scalars, description(w), x.dtype), config, out
    )


def grouped_mm(x: Tensor, w: PackedWeight, offsets: Tensor, config: Keys) -> Tensor:
    x = autocast(x)
    return _grouped_mm.run((*operands(x, w), offsets), (description(w), x.dtype), config)


def kind_of(w: PackedWeight) -> tuple[object, ...]:
    return (
        w.format,
        w.is_lossless or w.group_size,
        w.scales.dtype,
        w.zero_points is None,
        w.weight_only,
    )


def run_together(up: object, down: object) -> bool:
    """Whether one layer's kernels take both, at the worst after one of them is unshuffled."""
    if not isinstance(up, PackedWeight) or not isinstance(down, PackedWeight):
        return False
    return (
        up.format != "bf16"
        and kind_of(up) == kind_of(down)
        and up.order is None
        and down.order is None
    )


def mlp(
    x: Tensor,
    up: PackedWeight,
    down: PackedWeight,
    rest: tuple[Tensor | None, ...],
    scalars: tuple[object, ...],
    config: Keys,
) -> Tensor:
    return _mlp.run(
        (x, *tensors_of(up), *tensors_of(down), *rest),
        (*scalars, description(up), description(down)),
        config,
    )


def moe(
    x: Tensor,
    up: object,
    down: object,
    rest: tuple[Tensor | None, ...],
    scalars: tuple[object, ...],
    config: Keys,
) -> Tensor:
    if not (
        isinstance(up, PackedWeight) and isinstance(down, PackedWeight) and run_together(up, down)
    ):
        raise ValueError(f"w13 is {up!r:.60} and w2 is {down!r:.60}; pack both alike, or neither")
    if up.shuffled != down.shuffled:
        up, down, config = up.as_stored(), down.as_stored(), without_promise(config)
    return _moe.run(
        (x, *tensors_of(up), *tensors_of(down), *rest),
        (*scalars, description(up), description(down)),
        config,
    )
