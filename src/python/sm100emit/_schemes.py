"""The formats of narrow weights, as the library's keys and as PyTorch's tensors."""

import functools
from typing import NamedTuple

import torch


class Scheme(NamedTuple):
    b_type: str
    scaling: str
    bits: int
    scale_types: tuple[torch.dtype, ...]
    block_rows: int = 1
    block_k: int = 0  # for a whole row

    @property
    def keys(self) -> dict[str, object]:
        keys: dict[str, object] = {"b_type": self.b_type, "scaling": self.scaling}
        return keys | {"group_size": self.block_k} if self.scaling == "group" else keys

    def scale_shape(self, n: int, k: int) -> tuple[int, int]:
        return -(-n // self.block_rows), -(-k // self.block_k) if self.block_k else 1


HALF_TYPES = (torch.bfloat16, torch.float16)
SCHEMES = {
    "bf12": Scheme("bf12", "none", 12, (torch.int32,)),
    "int4": Scheme("int4", "row", 4, (torch.float32,)),
    "int8": Scheme("int8", "row", 8, (torch.float32,)),
    "fp8_row": Scheme("e4m3", "row", 8, (torch.float32,)),
    "fp8_block": Scheme("e4m3", "block128", 8, (torch.float32,), 128, 128),
    "mxfp4": Scheme("e2m1", "mxfp4", 4, (torch.uint8,), 1, 32),
    "nvfp4": Scheme("e2m1", "nvfp4", 4, (torch.float8_e4m3fn,), 1, 16),
}
INTEGERS = ("int4", "int8")
SMALLEST_GROUP = 32


@functools.cache
def scheme_of(format: str, group_size: int) -> Scheme:
    """Integers have a scale for each group, unless its size is 0. bf12's group is its row."""
    if format not in SCHEMES:
        raise ValueError(f"format is {format!r}; it must be one of {', '.join(SCHEMES)}")
    if format in INTEGERS and group_size:
        return SCHEMES[format]._replace(scaling="group", scale_types=HALF_TYPES, block_k=group_size)
    return SCHEMES[format]._replace(block_k=group_size) if format == "bf12" else SCHEMES[format]


def check_row_length(scheme: Scheme, k: int) -> None:
    sizes = [1 << i for i in range(5, k.bit_length()) if k % (1 << i) == 0]
    if scheme.scaling == "group" and scheme.block_k not in sizes and k:
        works = f"{', '.join(map(str, sizes))} or None" if sizes else "only None"
        raise ValueError(
            f"group_size is {scheme.block_k}; it must be a power of two from {SMALLEST_GROUP} that "
            f"divides K, which is {k}: {works}, for a scale a row"
        )
    multiple = scheme.block_k if scheme.b_type == "e2m1" else 8 // scheme.bits
    if k % multiple:
        raise ValueError(f"K is {k}; {scheme.b_type} weights need a multiple of {multiple}")
