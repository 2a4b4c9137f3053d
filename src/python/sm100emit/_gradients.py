"""Gradients of `linear` and `swiglu`. The sums before an activation are recomputed, not kept."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

ACTIVATION_OF = {"swiglu": "silu", "geglu": "gelu", "geglu_tanh": "gelu_tanh"}
APPROXIMATIONS = {"gelu": "none", "gelu_tanh": "tanh"}


def activate(z: Tensor, activation: str) -> Tensor:
    if activation == "silu":
        return functional.silu(z)
    return functional.gelu(z, approximate=APPROXIMATIONS[activation])


def through_activation(grad: Tensor, z: Tensor, activation: str) -> Tensor:
    if activation == "relu":
        return torch.where(z > 0, grad, 0)
    if activation == "silu":
        sigmoid = z.sigmoid()
        return grad * sigmoid * (1 + z * (1 - sigmoid))
    result: Tensor = torch.ops.aten.gelu_backward(grad, z, approximate=APPROXIMATIONS[activation])
    return result


def block_of(layout: str, width: int) -> int:
    """How many gate rows lie together."""
    return {"pairs": 1, "blocks8": 8, "halves": width}[layout]


def split(both: Tensor, block: int) -> tuple[Tensor, Tensor]:
    gate, up = both.unflatten(-1, (-1, 2, block)).unbind(-2)
    return gate.flatten(-2), up.flatten(-2)


def merge(gate: Tensor, up: Tensor, block: int) -> Tensor:
    return torch.stack([it.unflatten(-1, (-1, block)) for it in (gate, up)], -2).flatten(-3)


def through_gate(
    grad: Tensor, z: Tensor, bias: Tensor | None, epilogue: str, layouts: tuple[str, str]
) -> tuple[Tensor, Tensor]:
    """The gradient in the order of w's rows, and in the order of the bias."""
    if epilogue not in ACTIVATION_OF:
        raise NotImplementedError(f"the epilogue {epilogue} has no gradient")
    block, bias_block = (block_of(it, grad.shape[-1]) for it in layouts)
    gate, up = split(z, block)
    if bias is not None:
        gate_bias, up_bias = split(bias, bias_block)
        gate, up = gate + gate_bias, up + up_bias
    activation = ACTIVATION_OF[epilogue]
    grads = through_activation(grad * up, gate, activation), grad * activate(gate, activation)
    return merge(*grads, block), merge(*grads, bias_block)


def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, w, bias, _, ctx.epilogue, *ctx.layouts, _ = inputs
    ctx.save_for_backward(x, w, bias)


def backward(
    product: Callable[[Tensor, Tensor], Tensor], ctx: Any, grad: Tensor
) -> tuple[Tensor | None, ...]:
    """`product(x, w)` is x @ w.T."""
    x, w, bias = ctx.saved_tensors
    by_row = by_bias = grad
    if ctx.epilogue != "none":
        z = product(x, w).float()
        if any(ctx.layouts):
            by_row, by_bias = through_gate(grad.float(), z, bias, ctx.epilogue, ctx.layouts)
        else:
            z = z if bias is None else z + bias
            by_row = by_bias = through_activation(grad.float(), z, ctx.epilogue)
        by_row = by_row.to(x.dtype)

    m, (n, k) = math.prod(x.shape[:-1]), w.shape
    needs = ctx.needs_input_grad
    return (
        product(by_row, w.t()) if needs[0] else None,
        product(by_row.reshape(m, n).t(), x.reshape(m, k).t()) if needs[1] else None,
        by_bias.reshape(m, n).sum(0).to(x.dtype) if needs[2] else None,
        grad if needs[3] else None,
        *[None] * 4,
    )
