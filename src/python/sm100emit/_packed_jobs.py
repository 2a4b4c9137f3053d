"""The jobs of packed weights: a plain op's, with codes and their tables in its weights' place."""

import torch
from torch import Tensor

from . import _jobs
from ._jobs import HALVES, Job, Operand, need, need_type
from ._schemes import Scheme, scheme_of

# Codes, scales, corrections (zero points, or the exceptions of bf12) and row scales.
Weight = tuple[Tensor, Tensor, Tensor | None, Tensor | None]


def describe(format: str, group_size: int, weight_only: bool, shuffled: bool) -> str:
    """What the tensors do not tell, as one argument of an op."""
    return f"{format} {group_size} {int(weight_only)} {int(shuffled)}"


def read(description: str) -> tuple[Scheme, dict[str, object]]:
    format, group_size, weight_only, shuffled = description.split()
    scheme = scheme_of(format, int(group_size))
    return scheme, scheme.keys | {"weight_only": weight_only, "shuffled_codes": shuffled}


def unpacked(codes: Tensor, description: str, dtype: torch.dtype) -> Tensor:
    """It has only a shape and a type."""
    (*lead, stored), scheme = codes.shape, read(description)[0]
    k = scheme.block_k if scheme.b_type == "bf12" else stored * 8 // scheme.bits
    return torch.empty(*lead, k, dtype=dtype, device="meta")


def use_packed(job: Job, slot: str, weight: Weight, description: str) -> None:
    scheme, keys = read(description)
    codes, scales, corrections, row_scales = weight
    place = [it.slot for it in job.operands].index(slot)
    _, batches, n, k, *_ = job.operands[place]
    lead, table = codes.shape[:-2], scheme.scale_shape(n, k)
    third = Operand(f"zero_{slot}", batches, *table)
    if scheme.b_type == "bf12":
        table, length = (n, 2), 0 if corrections is None else corrections.numel()
        third = Operand(slot.replace("b", "exceptions"), 1, 1, length)
    else:
        need("zero_points", corrections, torch.uint8, *lead, *table)
        keys["use_zero_points"] = corrections is not None
    need_type("codes", codes.dtype, [torch.uint8])
    need_type("scales", scales.dtype, scheme.scale_types)
    need("scales", scales, scales.dtype, *lead, *table)
    need("row_scales", row_scales, torch.float32, *lead, n)
    job.operands[place : place + 1] = [
        Operand(slot, batches, n, codes.shape[-1], 2 if scheme.bits == 4 else 1),
        Operand(f"scale_{slot}", batches, *table),
        third,
        Operand(f"global_scale_{slot}", batches, 1, n),
    ]
    job.config |= keys
    if scheme.scaling == "group":
        job.config["scale_type"] = HALVES[scales.dtype]


def use_quantized(job: Job, x: Tensor, scale_x: Tensor | None, description: str) -> None:
    scheme, (m, _, k) = read(description)[0], job.sizes
    job.operands.insert(1, Operand("scale_a", 1, m, scheme.scale_shape(1, k)[1], strided=True))
    if scale_x is not None:
        job.operands[0] = Operand("a", 1, m, x.shape[-1], 8 // scheme.bits)
        job.config["a_type"] = scheme.b_type


def packed_linear(
    x: Tensor,
    scale_x: Tensor | None,
    w: Tensor,
    scales: Tensor,
    corrections: Tensor | None,
    row_scales: Tensor | None,
    bias: Tensor | None,
    residual: Tensor | None,
    epilogue: str,
    layout: str,
    bias_layout: str,
    description: str,
    dtype: torch.dtype,
) -> Job:
    rows = x if scale_x is None else unpacked(x, description, dtype)
    plain = unpacked(w, description, rows.dtype)
    job = _jobs.linear(rows, plain, bias, residual, epilogue, layout, bias_layout)
    use_packed(job, "b", (w, scales, corrections, row_scales), description)
    use_quantized(job, x, scale_x, description)
    return job


def packed_grouped_mm(
    x: Tensor,
    scale_x: Tensor | None,
    w: Tensor,
    scales: Tensor,
    corrections: Tensor | None,
    row_scales: Tensor | None,
    offsets: Tensor,
    description: str,
    dtype: torch.dtype,
) -> Job:
    rows = x if scale_x is None else unpacked(x, description, dtype)
    job = _jobs.grouped_mm(rows, unpacked(w, description, rows.dtype), offsets)
    use_packed(job, "b", (w, scales, corrections, row_scales), description)
    use_quantized(job, x, scale_x, description)
    return job


def packed_mlp(
    x: Tensor,
    w_gate_up: Tensor,
    scales: Tensor,
    corrections: Tensor | None,
    row_scales: Tensor | None,
    w_down: Tensor,
    down_scales: Tensor,
    down_corrections: Tensor | None,
    down_row_scales: Tensor | None,
    norm_weight: Tensor | None,
    residual: Tensor | None,
    epilogue: str,
    layout: str,
    eps: float,
    description: str,
    down_description: str,
) -> Job:
    up, down = (
        unpacked(w_gate_up, description, x.dtype),
        unpacked(w_down, down_description, x.dtype),
    )
    job = _jobs.mlp(x, up, down, norm_weight, residual, None, epilogue, layout, eps)
    job.operands.pop()
    use_packed(job, "b", (w_gate_up, scales, corrections, row_scales), description)
    use_packed(job, "b2", (w_down, down_scales, down_corrections, down_row_scales), description)
    return job


def packed_moe(
    x: Tensor,
    w13: Tensor,
    scales: Tensor,
    corrections: Tensor | None,
    row_scales: Tensor | None,
    w2: Tensor,
    down_scales: Tensor,
    down_corrections: Tensor | None,
    down_row_scales: Tensor | None,
    topk_ids: Tensor,
    topk_weights: Tensor,
    expert_map: Tensor | None,
    bias13: Tensor | None,
    bias2: Tensor | None,
    epilogue: str,
    layout: str,
    description: str,
    down_description: str,
) -> Job:
    up, down = unpacked(w13, description, x.dtype), unpacked(w2, down_description, x.dtype)
    job = _jobs.moe(
        x, up, down, topk_ids, topk_weights, expert_map, bias13, bias2, epilogue, layout
    )
    use_packed(job, "b", (w13, scales, corrections, row_scales), description)
    use_packed(job, "b2", (w2, down_scales, down_corrections, down_row_scales), description)
    return job
