"""What patched modules run. Each goes back to its class's own forward when it does not apply."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from . import _ops
from ._call import is_simulated
from ._jobs import HALVES
from ._stack import Stack


def applies(x: Tensor, weight: Tensor) -> bool:
    """Training and autocast are left to PyTorch, as are weights that were moved or converted."""
    if type(weight) is not nn.Parameter or not (weight.is_cuda or is_simulated()):
        return False
    if x.dtype != weight.dtype or x.dtype not in HALVES or torch._C._is_any_autocast_enabled():
        return False
    return not (torch.is_grad_enabled() and (x.requires_grad or weight.requires_grad))


def unwatched(*modules: nn.Module) -> bool:
    """Whether they may be bypassed: nobody has hooked them."""
    return not any(it._forward_hooks or it._forward_pre_hooks for it in modules)


@dataclass(eq=False)
class Forward:
    module: Any
    config: Mapping[str, Any]

    def original(self, *args: Any, **kwargs: Any) -> Any:
        return type(self.module).forward(self.module, *args, **kwargs)


class Linear(Forward):
    def run(self, x: Tensor) -> Any:
        layer = self.module
        if not applies(x, layer.weight):
            return self.original(x)
        return _ops.linear(x, layer.weight, layer.bias, **self.config)


@dataclass(eq=False)
class Projection(Linear):
    """One of q, k and v. The first computes all three, and the others collect their share."""

    stack: Stack
    index: int
    shares: dict[int, tuple[Tensor, Tensor]]

    def run(self, x: Tensor) -> Any:
        if self.index == 0 and applies(x, self.module.weight) and self.stack.refresh():
            whole = _ops.linear(x, self.stack.weight, self.stack.bias, **self.config)
            q, k, v = whole.split(self.stack.widths, -1)
            self.shares.update({1: (x, k), 2: (x, v)})
            return q
        share = self.shares.pop(self.index, None)
        if share is not None and share[0] is x and applies(x, self.module.weight):
            return share[1]
        return super().run(x)


@dataclass(eq=False)
class Norm(Forward):
    eps: float
    offset: float

    def run(self, x: Tensor) -> Any:
        if not applies(x, self.module.weight):
            return self.original(x)
        return _ops.rms_norm(x, self.module.weight, self.eps, norm_offset=self.offset)


@dataclass(eq=False)
class Mlp(Forward):
    stack: Stack
    down: nn.Linear
    epilogue: str

    def can_run(self, x: Tensor) -> bool:
        mlp, (gate, up) = self.module, self.stack.layers
        same = mlp.gate_proj is gate and mlp.up_proj is up and mlp.down_proj is self.down
        return (
            same
            and unwatched(gate, up, self.down, mlp.act_fn)
            and all(applies(x, it.weight) for it in (gate, up, self.down))
            and self.stack.refresh()
            and self.stack.bias is None
            and self.down.bias is None
        )

    def fused(self, x: Tensor, **extras: Any) -> Tensor:
        keys = {"layout": "halves", "epilogue": self.epilogue, **extras, **self.config}
        return _ops.mlp(x, self.stack.weight, self.down.weight, **keys)

    def run(self, x: Tensor) -> Any:
        return self.fused(x) if self.can_run(x) else self.original(x)


@dataclass(eq=False)
class Layer(Forward):
    """A pre-norm decoder layer, whose second half becomes one op."""

    norm: Norm
    mlp: Mlp

    def can_run(self, x: Tensor) -> bool:
        layer, norm, mlp = self.module, self.norm.module, self.mlp.module
        same = layer.post_attention_layernorm is norm and layer.mlp is mlp
        return same and unwatched(norm, mlp) and applies(x, norm.weight) and self.mlp.can_run(x)

    def run(self, hidden_states: Tensor, *args: Any, **kwargs: Any) -> Any:
        layer, norm, x = self.module, self.norm, hidden_states
        if args:
            return self.original(x, *args, **kwargs)
        x = x + layer.self_attn(hidden_states=layer.input_layernorm(x), **kwargs)[0]
        if not self.can_run(x):
            return x + layer.mlp(layer.post_attention_layernorm(x))
        keys = {"norm_weight": norm.module.weight, "eps": norm.eps, "norm_offset": norm.offset}
        return self.mlp.fused(x, residual=x, **keys)


@dataclass(eq=False)
class Experts(Forward):
    epilogue: str

    def run(self, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Any:
        x, routing = hidden_states, (top_k_index, top_k_weights)
        weights = self.module.gate_up_proj, self.module.down_proj
        routing_learns = torch.is_grad_enabled() and top_k_weights.requires_grad
        if routing_learns or not all(applies(x, it) for it in weights):
            return self.original(x, *routing)
        return _ops.moe(
            x, *weights, *routing, layout="halves", epilogue=self.epilogue, **self.config
        )
