"""What each op's arguments mean to the library. Only their shapes and types are read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

HALVES = {torch.bfloat16: "bf16", torch.float16: "f16"}
OUTPUTS = {**HALVES, torch.float32: "f32"}
IDS = {torch.int32: "i32", torch.int64: "i64"}
PARTS = ("", "_part2", "_part3")
FP4 = getattr(torch, "float4_e2m1fn_x2", torch.uint8)
UE8M0 = getattr(torch, "float8_e8m0fnu", torch.uint8)
QUANTIZED = {
    torch.float8_e4m3fn: "e4m3",
    torch.float8_e5m2: "e5m2",
    FP4: "e2m1",
    torch.uint8: "e2m1",
}


class Operand(NamedTuple):
    """One tensor argument: its member of the problem, and its shape there."""

    slot: str
    batches: int = 1
    rows: int = 1
    columns: int = 1
    packed: int = 1  # elements in each of PyTorch's
    strided: bool = False  # the kernel takes any strides
    transpose: str = ""  # the config key that would make the kernel take it transposed


@dataclass
class Job:
    """`config` names every key that the tensors settle, so no keyword can contradict them."""

    config: dict[str, object]
    sizes: tuple[int, int, int]
    operands: list[Operand]
    shape: tuple[int, ...]
    dtype: torch.dtype
    eps: float = 0
    global_experts: int = 0


def need_type(name: str, dtype: torch.dtype, allowed: Sequence[torch.dtype]) -> None:
    if dtype not in allowed:
        raise TypeError(f"{name} is {dtype}; it must be {' or '.join(map(str, allowed))}")


def need(name: str, tensor: Tensor | None, dtype: torch.dtype, *shape: int) -> None:
    if tensor is None:
        return
    need_type(name, tensor.dtype, [dtype])
    if tensor.shape != shape:
        raise ValueError(f"{name} has shape {list(tensor.shape)}; it must be {list(shape)}")


def need_rank(name: str, tensor: Tensor, sides: str) -> None:
    if tensor.dim() != sides.count(",") + 1:
        raise ValueError(f"{name} has shape {list(tensor.shape)}; it must be [{sides}]")


def rows_of(name: str, x: Tensor, types: Sequence[torch.dtype] = (*HALVES,)) -> tuple[int, int]:
    """M and K of a tensor with any leading dimensions."""
    need_type(name, x.dtype, types)
    if x.dim() == 0:
        raise ValueError(f"{name} is a scalar; it must be [..., K]")
    return math.prod(x.shape[:-1]), x.shape[-1]


def output_width(name: str, n: int, layout: str) -> int:
    if layout and n % 2:
        raise ValueError(f"{name} has {n} rows; gate and up need an even number")
    return n // 2 if layout else n


def base_config(kind: str, a: str, b: str, c: str, epilogue: str, layout: str) -> dict[str, object]:
    config: dict[str, object] = {"kind": kind, "a_type": a, "b_type": b, "c_type": c}
    config |= {"transpose_a": False, "transpose_b": True, "epilogue": epilogue, "scaling": "none"}
    return config | {"gate_up_layout": layout} if layout else config


def half_config(
    kind: str, x: Tensor, epilogue: str = "none", layout: str = ""
) -> dict[str, object]:
    return base_config(kind, HALVES[x.dtype], HALVES[x.dtype], HALVES[x.dtype], epilogue, layout)


def stacked(
    name: str, parts: Sequence[Tensor | None], dtype: torch.dtype, k: int
) -> tuple[list[int], list[Operand], dict[str, object]]:
    """The rows of each part of the weights, their operands, and the keys that say so."""
    given = [it for it in parts if it is not None]
    for it in given:
        need_rank(name, it, "N, K")
        need(name, it, dtype, it.shape[0], k)
    rows = [it.shape[0] for it in given]
    keys: dict[str, object] = {f"b_part{i}_rows": n for i, n in enumerate(rows[1:], 2)}
    rows += [0] * (len(parts) - len(rows))
    return rows, [Operand("b" + it, 1, n, k) for it, n in zip(PARTS, rows, strict=False)], keys


def linear_parts(
    x: Tensor,
    w: Tensor,
    w2: Tensor | None,
    w3: Tensor | None,
    bias: Tensor | None,
    bias2: Tensor | None,
    bias3: Tensor | None,
    residual: Tensor | None,
    epilogue: str,
    layout: str,
) -> Job:
    m, k = rows_of("x", x)
    rows, weights, keys = stacked("w", (w, w2, w3), x.dtype, k)
    shape = (*x.shape[:-1], output_width("w", sum(rows), layout))
    for it, n in zip((bias, bias2, bias3), rows, strict=True):
        need("bias", it, x.dtype, n)
    need("residual", residual, x.dtype, *shape)
    operands = [
        Operand("a", 1, m, k, transpose="transpose_a"),
        *weights,
        *(Operand("bias" + it, 1, 1, n) for it, n in zip(PARTS, rows, strict=True)),
        Operand("residual", 1, m, shape[-1]),
    ]
    config = half_config("gemm", x, epilogue, layout) | keys
    return Job(config, (m, sum(rows), k), operands, shape, x.dtype)


def linear(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    epilogue: str,
    layout: str,
    bias_layout: str,
) -> Job:
    job = linear_parts(x, w, None, None, bias, None, None, residual, epilogue, layout)
    a, b, _, _, own_bias, _, _, own_residual = job.operands
    job.operands = [a, b if layout else b._replace(transpose="transpose_b"), own_bias, own_residual]
    if layout and bias is not None:
        job.config["bias_layout"] = bias_layout
    return job


def is_row_scale(scale: Tensor, *rows: int) -> bool:
    return scale.shape in (rows, (*rows, 1), (1, math.prod(rows)))


def float_scales(a: Tensor, n: int, scale_a: Tensor, scale_w: Tensor) -> tuple[str, list[Operand]]:
    *lead, k = a.shape
    m, blocks, n_blocks = math.prod(lead), (k + 127) // 128, (n + 127) // 128
    need_type("scale_w", scale_w.dtype, [torch.float32])
    if scale_a.numel() == 1 and scale_w.numel() == 1:
        return "tensor", [Operand("scale_a"), Operand("scale_b")]
    if is_row_scale(scale_a, *lead) and is_row_scale(scale_w, n):
        scaling, shapes = "row", [(m, 1), (n, 1)]
    elif scale_a.shape == (*lead, blocks) and scale_w.shape == (n_blocks, blocks):
        scaling, shapes = "block128", [(m, blocks), (n_blocks, blocks)]
    elif is_row_scale(scale_a, *lead) and scale_w.numel() == 1:
        scaling, shapes = "row_tensor", [(m, 1), (1, 1)]
    elif scale_a.numel() == 1 and is_row_scale(scale_w, n):
        scaling, shapes = "tensor_row", [(1, 1), (n, 1)]
    else:
        raise ValueError(
            f"scale_a has shape {list(scale_a.shape)} and scale_w {list(scale_w.shape)}; they must "
            f"be {lead} and {[n]}, or one element in place of either, or {[*lead, blocks]} and "
            f"{[n_blocks, blocks]}"
        )
    slots = zip(("scale_a", "scale_b"), shapes, strict=True)
    return scaling, [Operand(slot, 1, *shape, strided=True) for slot, shape in slots]


def byte_scale(
    name: str, slot: str, scale: Tensor, lead: Sequence[int], blocks: int, layout: str
) -> Operand:
    rows = math.prod(lead)
    if layout.lower() != "tiled":
        need(name, scale, scale.dtype, *lead, blocks)
        return Operand(slot, 1, rows, blocks, strided=True)
    size = (rows + 127) // 128 * ((blocks + 3) // 4) * 512
    if scale.numel() != size:
        raise ValueError(f"{name} has {scale.numel()} elements; in tiles it must have {size}")
    return Operand(slot, 1, 1, size)


def scaled_mm(
    a: Tensor,
    w: Tensor,
    scale_a: Tensor,
    scale_w: Tensor,
    bias: Tensor | None,
    global_scale_a: Tensor | None,
    global_scale_w: Tensor | None,
    out_dtype: torch.dtype,
    scale_layout: str,
) -> Job:
    m, stored = rows_of("a", a, [*QUANTIZED])
    need_rank("w", w, "N, K")
    need_type("w", w.dtype, [*QUANTIZED])
    need_type("out_dtype", out_dtype, [*OUTPUTS])
    need_type("scale_a", scale_a.dtype, [torch.float32, UE8M0, torch.uint8, torch.float8_e4m3fn])
    a_packed, w_packed = (2 if QUANTIZED[it.dtype] == "e2m1" else 1 for it in (a, w))
    n, k = w.shape[0], stored * a_packed
    need("w", w, w.dtype, n, k // w_packed)
    need("bias", bias, out_dtype, n)
    for name, scale in (("global_scale_a", global_scale_a), ("global_scale_w", global_scale_w)):
        need(name, scale, torch.float32, *[1] * (0 if scale is None else scale.dim()))

    if scale_a.dtype == torch.float32:
        scaling, scales = float_scales(a, n, scale_a, scale_w)
    else:
        need_type("scale_w", scale_w.dtype, [scale_a.dtype])
        if not scale_layout:
            raise TypeError(
                "block scales of one byte come in two orders that their shapes cannot tell apart; "
                'pass scale_layout="strided" for a plain matrix, or "tiled" for 128x4 tiles'
            )
        mx = "mxfp4" if a_packed == 2 else "mxfp8"
        scaling, block = ("nvfp4", 16) if scale_a.dtype == torch.float8_e4m3fn else (mx, 32)
        blocks = (k + block - 1) // block
        scales = [
            byte_scale("scale_a", "scale_a", scale_a, a.shape[:-1], blocks, scale_layout),
            byte_scale("scale_w", "scale_b", scale_w, [n], blocks, scale_layout),
        ]
    config = base_config(
        "gemm", QUANTIZED[a.dtype], QUANTIZED[w.dtype], OUTPUTS[out_dtype], "none", ""
    )
    config |= {"scaling": scaling, "scale_layout": scale_layout or "strided"}
    operands = [
        Operand("a", 1, m, stored, a_packed),
        Operand("b", 1, n, w.shape[1], w_packed),
        *scales,
        Operand("bias", 1, 1, n),
        Operand("global_scale_a"),
        Operand("global_scale_b"),
    ]
    return Job(config, (m, n, k), operands, (*a.shape[:-1], n), out_dtype)


def grouped_mm(x: Tensor, w: Tensor, offsets: Tensor) -> Job:
    need_rank("x", x, "M, K")
    need_rank("w", w, "E, N, K")
    (m, k), (experts, n, _) = rows_of("x", x), w.shape
    need("w", w, x.dtype, experts, n, k)
    need_type("offsets", offsets.dtype, [*IDS])
    need("offsets", offsets, offsets.dtype, experts)
    operands = [
        Operand("a", 1, m, k),
        Operand("b", experts, n, k),
        Operand("offsets", 1, 1, experts),
    ]
    config = half_config("grouped", x) | {"num_experts": experts, "index_type": IDS[offsets.dtype]}
    return Job(config, (m, n, k), operands, (m, n), x.dtype)


def moe(
    x: Tensor,
    w13: Tensor,
    w2: Tensor,
    topk_ids: Tensor,
    topk_weights: Tensor,
    expert_map: Tensor | None,
    bias13: Tensor | None,
    bias2: Tensor | None,
    epilogue: str,
    layout: str,
) -> Job:
    m, k = rows_of("x", x)
    need_rank("w13", w13, "E, 2I, K")
    experts, n = w13.shape[0], output_width("w13", w13.shape[1], layout)
    _, top_k = rows_of("topk_ids", topk_ids, [*IDS])
    mapped = 0 if expert_map is None else expert_map.numel()
    need("w13", w13, x.dtype, experts, 2 * n, k)
    need("w2", w2, x.dtype, experts, k, n)
    need("bias13", bias13, x.dtype, experts, 2 * n)
    need("bias2", bias2, x.dtype, experts, k)
    need("topk_ids", topk_ids, topk_ids.dtype, *x.shape[:-1], top_k)
    need_type("topk_weights", topk_weights.dtype, [*OUTPUTS])
    need("topk_weights", topk_weights, topk_weights.dtype, *topk_ids.shape)
    config = half_config("moe", x, epilogue, layout)
    config |= {"num_experts": experts, "top_k": top_k, "id_type": IDS[topk_ids.dtype]}
    config |= {"topk_weight_type": OUTPUTS[topk_weights.dtype]}
    if expert_map is not None:
        need_type("expert_map", expert_map.dtype, [*IDS])
        need("expert_map", expert_map, expert_map.dtype, mapped)
        config["index_type"] = IDS[expert_map.dtype]
    operands = [
        Operand("a", 1, m, k),
        Operand("b", experts, 2 * n, k),
        Operand("b2", experts, k, n),
        Operand("topk_ids", 1, m, top_k),
        Operand("topk_weights", 1, m, top_k),
        Operand("expert_map", 1, 1, mapped),
        Operand("bias", experts, 1, 2 * n),
        Operand("bias2", experts, 1, k),
    ]
    return Job(config, (m, n, k), operands, tuple(x.shape), x.dtype, global_experts=mapped)


def mlp(
    x: Tensor,
    w_gate_up: Tensor,
    w_down: Tensor,
    norm_weight: Tensor | None,
    residual: Tensor | None,
    w_up: Tensor | None,
    epilogue: str,
    layout: str,
    eps: float,
) -> Job:
    m, k = rows_of("x", x)
    rows, (gate, up), keys = stacked("w_gate_up", (w_gate_up, w_up), x.dtype, k)
    n = output_width("w_gate_up", sum(rows), layout)
    need("w_down", w_down, x.dtype, k, n)
    need("norm_weight", norm_weight, x.dtype, k)
    need("residual", residual, x.dtype, *x.shape)
    operands = [
        Operand("a", 1, m, k),
        gate,
        Operand("b2", 1, k, n),
        Operand("norm_weight", 1, 1, k),
        Operand("residual", 1, m, k),
        up,
    ]
    config = half_config("mlp", x, epilogue, layout) | keys
    return Job(config, (m, n, k), operands, tuple(x.shape), x.dtype, eps)


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Job:
    m, k = rows_of("x", x)
    need("weight", weight, x.dtype, k)
    operands = [Operand("a", 1, m, k), Operand("norm_weight", 1, 1, k)]
    half = HALVES[x.dtype]
    config: dict[str, object] = {
        "kind": "rowwise",
        "a_type": half,
        "c_type": half,
        "scaling": "none",
    }
    return Job(config, (m, 0, k), operands, tuple(x.shape), x.dtype, eps)


# The codes' type, the length of a block or 0 for a row, and the scales' type.
ROW_SCALINGS = {
    "tensor": ("e4m3", 0, torch.float32),
    "row": ("e4m3", 0, torch.float32),
    "block128": ("e4m3", 128, torch.float32),
    "mxfp8": ("e4m3", 32, torch.uint8),
    "mxfp4": ("e2m1", 32, torch.uint8),
    "nvfp4": ("e2m1", 16, torch.float8_e4m3fn),
}


def quantize(
    x: Tensor,
    scales: Tensor,
    norm_weight: Tensor | None,
    scale: Tensor | None,
    scaling: str,
    eps: float,
) -> Job:
    m, k = rows_of("x", x)
    codes, block, scale_type = ROW_SCALINGS[scaling]
    table = (1, 1) if scaling == "tensor" else (m, -(-k // block) if block else 1)
    need("norm_weight", norm_weight, x.dtype, k)
    need("scale", scale, torch.float32, *[1] * (0 if scale is None else scale.dim()))
    if scaling == "tensor":
        need("scale", scales, scale_type, *[1] * scales.dim())
    operands = [
        Operand("a", 1, m, k),
        Operand("scale_c", 1, *table, strided=True),
        Operand("norm_weight", 1, 1, k),
        Operand("global_scale_c"),
    ]
    config: dict[str, object] = {"kind": "rowwise", "a_type": HALVES[x.dtype], "c_type": codes}
    config |= {"scaling": scaling, "scale_layout": "strided"}
    stored, dtype = (k // 2, torch.uint8) if codes == "e2m1" else (k, torch.float8_e4m3fn)
    return Job(config, (m, 0, k), operands, (*x.shape[:-1], stored), dtype, eps)
