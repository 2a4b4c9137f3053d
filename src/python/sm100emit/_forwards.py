"""What patched modules run.

A patched module's class becomes a subclass, of the same name, of its own and of one of these. They
keep nothing of the model: each call looks at the module as it then is, and goes to the original
forward unless a kernel computes the same.
"""

import functools
from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, is_grad_enabled, nn
from torch.compiler import is_dynamo_compiling

from . import _ops
from ._call import is_simulated
from ._held import Held, held_weights
from ._jobs import HALVES
from ._native import signature
from ._op import MAX_CALLS, PLAIN, is_transformed
from ._stock import epilogue_for, is_stock, is_unwatched, keeps, parameters_of

_accepted: set[bytes | None] = set()  # signatures


def applies(x: Any, *weights: Tensor | None) -> bool:
    """Gradients, autocast and any tensor that is not plain, dense and 16-bit are PyTorch's."""
    if is_transformed():
        return False
    if is_dynamo_compiling():
        return are_ours(x, weights)
    try:
        key = signature(weights, x, PLAIN, is_grad_enabled())
    except RuntimeError:  # a nested or sparse tensor has no strides
        return False
    if key in _accepted:
        return True
    if key is None or not are_ours(x, weights):
        return False
    if len(_accepted) >= MAX_CALLS:
        _accepted.clear()
    _accepted.add(key)
    return True


def are_ours(x: Any, weights: tuple[Tensor | None, ...]) -> bool:
    if type(x) not in PLAIN or x.is_nested or x.layout != torch.strided or x.dim() == 0:
        return False
    if x.dtype not in HALVES:
        return False
    if not (x.device.type == "cpu" if is_simulated() else x.is_cuda):
        return False
    learns = is_grad_enabled()
    for it in weights:
        if it is None:
            continue
        if type(it) not in PLAIN or it.layout != torch.strided:
            return False
        if it.dtype != x.dtype or it.device != x.device or (learns and it.requires_grad):
            return False
    return not (learns and x.requires_grad)


def weights_for(x: Any, parts: list[Any], *others: Tensor | None) -> Any:
    """These parameters as an op takes them, beside the others; None if the call is not ours."""
    if type(parts[0]) is Held:
        return held_weights(x, parts) if applies(x, *others) else None
    if not applies(x, *parts, *others):
        return None
    return parts if parts[1:] else parts[0]


@torch.compiler.disable  # type: ignore[untyped-decorator]
def untraced(function: Any, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


class Patched(nn.Module):  # type: ignore[misc]
    how: ClassVar[str]
    _original: ClassVar[Any]
    _keywords: Any = None  # config keys; None once the patch is undone

    def __reduce_ex__(self, protocol: Any) -> Any:
        kind, *original = type(self).__bases__
        if original != [self._original]:
            return super().__reduce_ex__(protocol)
        return blank, (kind, self._original), self.__getstate__()

    def _is_active(self) -> bool:
        return self._keywords is not None and is_stock(self._original, self._original.forward)

    def _on_own_weights(self, *args: Any, **kwargs: Any) -> Any:
        """The original forward, which torch.compile cannot trace on packed weights."""
        if is_dynamo_compiling() and any(type(it) is Held for it in self._parameters.values()):
            return untraced(self._original.forward, self, *args, **kwargs)
        return self._original.forward(self, *args, **kwargs)

    def _by_name(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any] | None:
        """All of the original forward's arguments, in order; None if the call is not ours."""
        if not self._is_active():
            return None
        defaults = dict(parameters_of(self._original.forward))
        given = dict(zip(defaults, args, strict=False))
        if len(given) < len(args) or any(name in kwargs for name in given):
            return None
        return {**defaults, **given, **kwargs}

    def _inputs(self, count: int, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
        """The values of that many arguments, or as many Nones."""
        if not kwargs and len(args) == count and self._is_active():
            return args
        named = self._by_name(args, kwargs)
        return tuple(named.values()) if named and len(named) == count else (None,) * count


@functools.cache
def patched_class(kind: Any, original: Any) -> Any:
    members = {"__module__": original.__module__, "_original": original}
    return type(original.__name__, (kind, original), members)


def blank(kind: Any, original: Any) -> Any:
    return object.__new__(patched_class(kind, original))


def can_bypass(module: Any, kind: type[Patched]) -> bool:
    return type(module).forward is kind.forward and is_unwatched(module) and module._is_active()


class Linear(Patched):
    how = "linear"
    weight: Tensor
    bias: Tensor | None
    _ready: tuple[Tensor, Tensor] | None = None  # an input and its output, while attention runs

    def forward(self, input: Tensor) -> Any:
        ready = self._ready
        if ready is not None and ready[0] is input:
            return ready[1]
        if self._is_active():
            weight, bias = self._parameters.get("weight"), self.bias
            if weight is not None and (weight := weights_for(input, [weight], bias)) is not None:
                return _ops.linear(input, weight, bias, **self._keywords)
        return self._on_own_weights(input)


def linear_parameters(*layers: Any) -> tuple[list[Any], list[Any]]:
    """The weights and the biases of linear layers that may all be bypassed; otherwise none."""
    weights, biases = [], []
    for layer in layers:
        own = layer._parameters if can_bypass(layer, Linear) else {}
        if "weight" not in own or "bias" not in own:
            return [], []
        weights.append(own["weight"])
        if own["bias"] is not None:
            biases.append(own["bias"])
    return weights, biases


def children(module: nn.Module, *names: str) -> list[Any]:
    """Several times as quick as attributes."""
    found = module._modules
    return [found[it] if it in found else getattr(module, it) for it in names]


class Attention(Patched):
    how = "attention, with q, k and v in one product"

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        x = args[0] if args else kwargs.get("hidden_states")
        layers = children(self, "q_proj", "k_proj", "v_proj")
        weights, biases = linear_parameters(*layers) if self._is_active() else ([], [])
        fuses = x is not None and weights and not len(biases) % 3
        if not fuses or (stacked := weights_for(x, weights, *biases)) is None:
            return self._original.forward(self, *args, **kwargs)
        whole = _ops.linear(x, stacked, biases or None, **self._keywords)
        widths = [it.stack.shapes[it.nth][0] if type(it) is Held else it.shape[0] for it in weights]
        parts = whole.split_with_sizes(widths, -1)
        for layer, y in zip(layers, parts, strict=True):
            object.__setattr__(layer, "_ready", (x, y))  # a module's own is slow
        try:
            return self._original.forward(self, *args, **kwargs)
        finally:
            for layer in layers:
                object.__setattr__(layer, "_ready", None)


class Norm(Patched):
    how = "rms_norm"

    def _terms(self) -> dict[str, Any]:
        return {"eps": self.variance_epsilon}

    def _takes(self, x: Any) -> bool:
        weight = self._parameters.get("weight")
        return weight is not None and applies(x, weight) and weight.shape == (x.size(-1),)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        (x,) = self._inputs(1, args, kwargs)
        if not self._takes(x):
            return self._original.forward(self, *args, **kwargs)
        return _ops.rms_norm(x, self._parameters["weight"], **self._terms())


class GemmaNorm(Norm):
    def _terms(self) -> dict[str, Any]:
        return {"eps": self.eps, "norm_offset": 1.0}

    def _takes(self, x: Any) -> bool:
        return keeps(self, "_norm") and super()._takes(x)


class Mlp(Patched):
    how = "mlp"

    def _fused(self, x: Any, **extras: Any) -> Tensor | None:
        *layers, activation = children(self, "gate_proj", "up_proj", "down_proj", "act_fn")
        weights, biases = linear_parameters(*layers)
        epilogue = epilogue_for(activation)
        if not weights or biases or not epilogue:
            return None
        up, down = weights_for(x, weights[:2]), weights_for(x, weights[2:])
        if up is None or down is None or down.shape[0] != x.shape[-1]:
            return None
        return _ops.mlp(x, up, down, layout="halves", epilogue=epilogue, **extras, **self._keywords)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        y = self._fused(*self._inputs(1, args, kwargs))
        return self._original.forward(self, *args, **kwargs) if y is None else y


class Layer(Patched):
    """A pre-norm decoder layer, whose second half becomes one op."""

    how = "decoder layer, with norm and residual inside mlp"

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        named = self._by_name(args, kwargs)
        if named is None:
            return self._original.forward(self, *args, **kwargs)
        first_norm, attention, norm, mlp = children(
            self, "input_layernorm", "self_attn", "post_attention_layernorm", "mlp"
        )
        x, y = named["hidden_states"], None
        named["hidden_states"] = first_norm(x)
        x = x + attention(**named)[0]
        if can_bypass(norm, Norm) and can_bypass(mlp, Mlp) and norm._takes(x):
            y = mlp._fused(x, residual=x, norm_weight=norm._parameters["weight"], **norm._terms())
        return x + mlp(norm(x)) if y is None else y


class Experts(Patched):
    how = "moe"
    gate_up_proj: Tensor
    down_proj: Tensor

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        x, ids, routing = self._inputs(3, args, kwargs)
        up, down = weights_for(x, [self.gate_up_proj]), weights_for(x, [self.down_proj])
        epilogue = epilogue_for(self.act_fn)
        is_ours = epilogue and keeps(self, "_apply_gate") and up is not None and down is not None
        if not is_ours or (is_grad_enabled() and routing.requires_grad):
            return self._on_own_weights(*args, **kwargs)
        keys = {"layout": "halves", "epilogue": epilogue, **self._keywords}
        return _ops.moe(x, up, down, ids, routing, **keys)
