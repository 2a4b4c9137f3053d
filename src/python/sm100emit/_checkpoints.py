"""One layer's tensors, as quantizers store them, become a packed weight. Nothing is rounded."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from . import _codes
from ._jobs import need, need_rank
from ._packed import PackedWeight, from_codes

Layer = Mapping[str, Tensor]
AWQ_ORDER = [0, 4, 1, 5, 2, 6, 3, 7]  # where each of 8 columns lies in its word


def codes_along(words: Tensor, side: int, bits: int) -> Tensor:
    """The codes of words that run along this side, a byte for each."""
    packed = words.movedim(side, -1).contiguous().view(torch.uint8)
    return (_codes.split_nibbles(packed) if bits == 4 else packed).movedim(-1, side)


def integers(
    bits: int,
    codes: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    groups: Tensor | None,
    **keys: Any,
) -> PackedWeight:
    """`codes` is [N, K/2] or [N, K] bytes, and `groups` says which group each column is in."""
    k, order = codes.shape[-1] * 8 // bits, None
    if zeros is not None and bool((zeros == 1 << bits - 1).all()):
        zeros = None
    if groups is not None and bool((groups >= 0).all()):
        need("g_idx", groups, groups.dtype, k)
        in_turn = torch.arange(k, device=groups.device) // max(k // scales.shape[-1], 1)
        ranked, order = groups.sort(stable=True)
        if not bool((ranked == in_turn).all()):
            raise ValueError("g_idx must give each row of scales as many columns as the others")
        order = None if bool((groups == in_turn).all()) else order
    if order is not None:
        columns = codes_along(codes, -1, bits)[:, order]
        codes = _codes.join_nibbles(columns) if bits == 4 else columns
    weight = from_codes(f"int{bits}", codes.contiguous(), scales, zero_points=zeros, **keys)
    return dataclasses.replace(weight, order=order)


def bits_of(packed_zeros: Tensor, scales: Tensor) -> int:
    need_rank("scales", scales, "K / group_size, N")
    bits: int = 32 * packed_zeros.shape[-1] // scales.shape[1]
    if bits not in (4, 8):
        raise ValueError(f"qzeros and scales make these {bits}-bit weights; 4 and 8 bits run")
    need("qzeros", packed_zeros, torch.int32, len(scales), scales.shape[1] * bits // 32)
    return bits


def gptq(layer: Layer, *, stores_less_one: bool, **keys: Any) -> PackedWeight:
    scales, bits = layer["scales"], bits_of(layer["qzeros"], layer["scales"])
    need("qweight", layer["qweight"], torch.int32, len(layer["qweight"]), scales.shape[1])
    ones = (0x11111111 if bits == 4 else 0x01010101) * stores_less_one
    zeros = codes_along(layer["qzeros"] + ones, 1, bits)
    codes = layer["qweight"].T.contiguous().view(torch.uint8)
    return integers(bits, codes, scales.T, zeros.T, layer.get("g_idx"), **keys)


def awq(layer: Layer, **keys: Any) -> PackedWeight:
    def by_row(words: Tensor) -> Tensor:
        return codes_along(words, 1, 4).unflatten(1, (-1, 8))[..., AWQ_ORDER].flatten(1).T

    if bits_of(layer["qzeros"], layer["scales"]) != 4:
        raise ValueError("AWQ weights must have 4 bits")
    need("qweight", layer["qweight"], torch.int32, len(layer["qweight"]), layer["qzeros"].shape[1])
    codes = _codes.join_nibbles(by_row(layer["qweight"]))
    return integers(4, codes, layer["scales"].T, by_row(layer["qzeros"]), None, **keys)


def fp8(codes: Tensor, scales: Tensor, **keys: Any) -> PackedWeight:
    in_blocks = scales.dim() == codes.dim() and scales.shape[-2:] not in (
        (codes.shape[-2], 1),
        (1, 1),
    )
    return from_codes("fp8_block" if in_blocks else "fp8_row", codes, scales, **keys)


def compressed_tensors(layer: Layer, **keys: Any) -> PackedWeight:
    scales, zeros = layer["weight_scale"], layer.get("weight_zero_point")
    if "weight_packed" not in layer and layer["weight"].dtype != torch.int8:
        return fp8(layer["weight"], scales, **keys)
    if "weight_packed" not in layer:  # signed
        codes, zeros = (
            it if it is None else it.view(torch.uint8) ^ 128 for it in (layer["weight"], zeros)
        )
        return integers(8, codes, scales, zeros, None, **keys)
    codes = layer["weight_packed"]
    if "weight_global_scale" in layer:
        return from_codes(
            "nvfp4", codes, scales, global_scale=1 / layer["weight_global_scale"], **keys
        )
    if codes.dtype != torch.int32:
        return from_codes("mxfp4", codes, scales, **keys)
    n, k = layer["weight_shape"].tolist()
    bits = next((it for it in (4, 8) if -(-k * it // 32) == codes.shape[1]), None)
    if bits is None:
        raise ValueError(f"weight_packed has {codes.shape[1]} words for K = {k}; 4 and 8 bits run")
    zeros = None if zeros is None else codes_along(zeros, 0, bits)[:n]
    codes = codes.view(torch.uint8)[:, : k * bits // 8]
    return integers(bits, codes, scales, zeros, layer.get("weight_g_idx"), **keys)


def modelopt(layer: Layer, **keys: Any) -> PackedWeight:
    if "pre_quant_scale" in layer:
        raise ValueError(
            "this layer also scales its input, by pre_quant_scale; apply that yourself"
        )
    codes, scales = layer["weight"], layer["weight_scale"]
    if "weight_scale_2" not in layer:
        return fp8(codes, scales, **keys)
    return from_codes("nvfp4", codes, scales, global_scale=layer["weight_scale_2"], **keys)


READERS: dict[str, Callable[..., PackedWeight]] = {
    "gptq": partial(gptq, stores_less_one=True),
    "gptq_v2": partial(gptq, stores_less_one=False),
    "awq": awq,
    "compressed-tensors": compressed_tensors,
    "modelopt": modelopt,
    "fp8": lambda it, **keys: fp8(it["weight"], it["weight_scale_inv"], **keys),
    "mxfp4": lambda it, **keys: from_codes("mxfp4", it["blocks"].flatten(-2), it["scales"], **keys),
}


def from_checkpoint(
    tensors: Layer,
    method: str,
    prefix: str = "",
    *,
    dtype: torch.dtype | None = None,
    weight_only: bool = True,
    shuffle: bool = True,
) -> PackedWeight:
    """The layer whose tensors' names begin with `prefix`. `method` is the quant_method."""
    if method not in READERS:
        raise ValueError(f"method is {method!r}; it must be one of {', '.join(READERS)}")
    layer = {
        name.removeprefix(prefix).lstrip("._"): tensors[name]
        for name in tensors
        if name.startswith(prefix)
    }
    try:
        return READERS[method](layer, dtype=dtype, weight_only=weight_only, shuffle=shuffle)
    except KeyError as missing:
        found = ", ".join(sorted(layer)[:8]) or "nothing"
        raise ValueError(
            f"{method} needs {missing}, but after {prefix!r} there is {found}"
        ) from None
