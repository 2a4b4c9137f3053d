"""Whether a module still does what its library wrote, so that a kernel may stand in for it."""

import functools
import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any, TypeVar, cast

import torch
from torch import nn
from torch.nn.modules import module as hooks

Result = TypeVar("Result")

LIBRARIES = ("torch.nn.", "transformers.")
EPILOGUES = {
    "SiLU": "swiglu",
    "SiLUActivation": "swiglu",
    "GELUActivation": "geglu",
    "GELUTanh": "geglu_tanh",
    "NewGELUActivation": "geglu_tanh",
}


def constant(function: Callable[..., Result]) -> Callable[..., Result]:
    """For a function of classes and methods: it runs once, and torch.compile does not trace it."""
    cached = functools.lru_cache(256)(function)

    def call(*arguments: Any) -> Result:
        return cached(*arguments)

    return cast("Callable[..., Result]", torch.compiler.assume_constant_result(call))


@constant
def author_of(function: Any) -> str:
    """Its full name, if it and its wrappers are a library's. Only their globals tell."""
    home = getattr(function, "__globals__", {}).get("__name__", "")
    if not home.startswith(LIBRARIES):
        return ""
    if hasattr(function, "__wrapped__"):
        return author_of(function.__wrapped__)
    return f"{home}.{function.__qualname__}"


@constant
def is_stock(owner: type, forward: Any) -> bool:
    return author_of(forward) == f"{owner.__module__}.{owner.__name__}.forward"


@constant
def parameters_of(forward: Any) -> tuple[tuple[str, Any], ...]:
    """Each one's name and default, which is None if it has none."""
    _, *parameters = inspect.signature(forward).parameters.values()
    named = (it for it in parameters if it.kind is it.POSITIONAL_OR_KEYWORD)
    return tuple((it.name, None if it.default is it.empty else it.default) for it in named)


def keeps(module: nn.Module, helper: str) -> bool:
    """Whether a method that its forward calls, if it has that, is still a library's."""
    method = getattr(type(module), helper, None)
    return helper not in module.__dict__ and (method is None or bool(author_of(method)))


def is_unwatched(module: nn.Module) -> bool:
    """Whether calling it runs its class's forward and nothing else."""
    # torch.compile guards this lookup, and not one in the module's __dict__.
    forward: Any = module.forward
    return not (
        module._forward_hooks
        or module._forward_pre_hooks
        or hooks._global_forward_hooks
        or hooks._global_forward_pre_hooks
        or not isinstance(forward, MethodType)
        or forward.__func__ is not type(module).forward
        or forward.__self__ is not module
    )


def epilogue_for(activation: object) -> str:
    """The gated epilogue that computes this activation; empty if none is known to."""
    kind = type(activation)
    if kind.__name__ not in EPILOGUES or not isinstance(activation, nn.Module):
        return ""
    is_plain = is_stock(kind, type(activation).forward) and is_unwatched(activation)
    return EPILOGUES[kind.__name__] if is_plain else ""
