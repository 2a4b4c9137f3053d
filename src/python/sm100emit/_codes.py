"""Codes of 4 and 8 bits: their order in memory, and their values."""

import torch
from torch import Tensor

E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6)
RUN = 32  # codes that are shuffled among themselves


def split_nibbles(packed: Tensor) -> Tensor:
    """Of each byte along the last side, the low one first."""
    packed = packed.contiguous().view(torch.uint8)
    return torch.stack([packed & 15, packed >> 4], -1).flatten(-2)


def join_nibbles(codes: Tensor) -> Tensor:
    return codes[..., 0::2] | codes[..., 1::2] << 4


def shuffle(packed: Tensor) -> Tensor:
    """In each run, place 8t + 4h + j takes the code 8j + 2t + h."""
    runs = split_nibbles(packed).unflatten(-1, (-1, 4, 4, 2))
    return join_nibbles(runs.movedim(-3, -1).flatten(-4))


def unshuffle(packed: Tensor) -> Tensor:
    runs = split_nibbles(packed).unflatten(-1, (-1, 4, 2, 4))
    return join_nibbles(runs.movedim(-1, -3).flatten(-4))


def e2m1_values(codes: Tensor) -> Tensor:
    magnitudes = torch.tensor(E2M1, device=codes.device)
    return torch.cat([magnitudes, -magnitudes])[codes.int()]


def nearest_e2m1(values: Tensor) -> Tensor:
    """A tie goes to the even code."""
    size = values.abs()
    steps = torch.where(size < 2, (2 * size).round(), size.round() + 2)
    steps = torch.where(size > 4, (size / 2).round() + 4, steps)
    return steps.clamp(max=7).to(torch.uint8) | (values < 0).to(torch.uint8) << 3


def ue8m0_values(codes: Tensor) -> Tensor:
    bits = torch.where(codes == 0, 1 << 22, codes.int() << 23)
    return torch.where(codes == 255, torch.nan, bits.view(torch.float32))
