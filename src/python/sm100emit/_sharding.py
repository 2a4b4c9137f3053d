"""How the ops split over DTensors. PyTorch picks the rule that needs the least communication."""

from typing import Any

import torch

if torch.distributed.is_available():
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
    from torch.distributed.tensor.experimental import register_sharding

Rule = tuple[list[Any], list[Any]]


def rule(arguments: tuple[Any, ...], output: Any, *inputs: Any) -> Rule:
    """Placements for the leading arguments; other tensors are replicated."""
    padded = [*inputs, *[Replicate()] * (len(arguments) - len(inputs))]
    pairs = zip(arguments, padded, strict=True)
    return [output], [place if hasattr(it, "placements") else None for it, place in pairs]


def splits_gates_evenly(w: Any, layout: str) -> bool:
    """Whether every shard of the rows holds each of its gates' ups."""
    unit = {"pairs": 2, "blocks8": 16}.get(layout)
    return unit is not None and w.shape[0] % (unit * w.mesh.size()) == 0


def linear_rules(*arguments: Any) -> list[Rule]:
    x, w, _, _, epilogue, layout, bias_layout, _ = arguments
    whole, last = Replicate(), Shard(x.ndim - 1)
    rules = [rule(arguments, whole)]
    rules += [
        rule(arguments, Shard(i), Shard(i), whole, whole, Shard(i)) for i in range(x.ndim - 1)
    ]
    if not layout or all(splits_gates_evenly(w, it) for it in (layout, bias_layout)):
        rules.append(rule(arguments, last, whole, Shard(0), Shard(0), last))
    if epilogue == "none":
        rules.append(rule(arguments, Partial(), last, Shard(1), Partial(), Partial()))
    return rules


def scaled_mm_rules(*arguments: Any) -> list[Rule]:
    a, w, scale_a, scale_w, *_ = arguments
    whole, last, n = Replicate(), Shard(a.ndim - 1), w.shape[0]
    rules = [rule(arguments, whole)]
    per_row = scale_w.shape in ((n,), (n, 1), (1, n)) and n > 1
    spans_k = scale_a.shape.numel() in (1, a.shape[:-1].numel())
    spans_k &= per_row or scale_w.shape.numel() == 1
    if scale_a.tensor_meta.dtype == torch.float32 and spans_k:
        scale = Shard(scale_w.shape.index(n)) if per_row else whole
        rules.append(rule(arguments, last, whole, Shard(0), whole, scale, Shard(0)))
        rules.append(rule(arguments, Partial(), last, Shard(1), whole, whole, Partial()))
    return rules


def mlp_rules(*arguments: Any) -> list[Rule]:
    x, w_gate_up, *_, layout, _, _ = arguments
    whole = Replicate()
    rules = [rule(arguments, whole)]
    for i in range(x.ndim - 1):
        rules.append(rule(arguments, Shard(i), Shard(i), whole, whole, whole, Shard(i)))
    if splits_gates_evenly(w_gate_up, layout):
        rules.append(rule(arguments, Partial(), whole, Shard(0), Shard(1), whole, Partial()))
    return rules


def rms_norm_rules(*arguments: Any) -> list[Rule]:
    places = [Replicate(), *map(Shard, range(arguments[0].ndim - 1))]
    return [rule(arguments, place, place) for place in places]


def register() -> None:
    if not torch.distributed.is_available():
        return
    for rules in (linear_rules, scaled_mm_rules, mlp_rules, rms_norm_rules):
        op = getattr(torch.ops.sm100emit, rules.__name__.removesuffix("_rules")).default
        register_sharding(op)(rules)
        # PyTorch remembers the rule that it picked, by default whatever the strings were.
        DTensor._op_dispatcher.sharding_propagator.op_to_schema_info[op].static_argnum = 0
