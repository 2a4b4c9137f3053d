"""One op: a direct call when nothing is watching, and otherwise a PyTorch custom op."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _is_any_autocast_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
    is_grad_enabled,
)
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from ._call import Call, Tensors, check_devices, without_promise
from ._jobs import Job, need
from ._native import signature
from ._text import words

PLAIN = (Tensor, torch.nn.Parameter)
SCHEMA_TYPES: dict[object, str] = {
    Tensor: "Tensor",
    Tensor | None: "Tensor?",
    str: "str",
    float: "float",
    torch.dtype: "ScalarType",
}
MAX_CALLS = 8192
BY_OVERLOAD: dict[object, "Op"] = {}


def is_transformed() -> bool:
    """Whether autocast, a functional transform or forward-mode gradients change what ops mean."""
    return bool(
        _is_any_autocast_enabled()
        or _are_functorch_transforms_active()
        or forward_ad._current_level >= 0
    )


def is_capturing(device: torch.device) -> bool:
    return bool(device.type == "cuda" and torch.cuda.is_current_stream_capturing())


class Op:
    """`describe` takes tensors, then scalars. Autocast converts the tensors in `autocast`.

    Beside its result, it may fill the arguments that `writes` names.
    """

    marks_captures = False  # on the storages that a compiled model's CUDA graph reads

    def __init__(
        self, describe: Callable[..., Job], *autocast: str, writes: tuple[str, ...] = ()
    ) -> None:
        parameters = inspect.signature(describe).parameters.values()
        types = {it.name: SCHEMA_TYPES[it.annotation] for it in parameters}
        self.describe, self.autocast = describe, autocast
        self.names = [name for name in types if types[name].startswith("Tensor")]
        self.optional = [name for name in types if types[name] == "Tensor?"]
        self.calls: dict[tuple[object, ...], Call] = {}
        arguments = ", ".join(
            f"{kind}{f'({name}!)' * (name in writes)} {name}" for name, kind in types.items()
        )
        self.definition = torch.library.custom_op(
            f"sm100emit::{describe.__name__}",
            self.implementation,
            mutates_args=writes,
            schema=f"({arguments}, str keywords) -> Tensor",
        )
        self.definition.register_fake(self.fake)
        self.overload = getattr(torch.ops.sm100emit, describe.__name__).default
        BY_OVERLOAD[self.overload] = self
        self.recorded: Callable[..., Tensor] | None = None

    def differentiate(self, save: Callable[..., None], backward: Callable[..., Any]) -> None:
        """An eager call goes through a plain autograd function, which costs the host less."""
        self.definition.register_autograd(backward, setup_context=save)

        def forward(ctx: Any, *arguments: Any) -> Tensor:
            result = self.implementation(*arguments)
            save(ctx, arguments, result)
            return result

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        function: Any = type(self.describe.__name__.title(), (torch.autograd.Function,), methods)
        self.recorded = function.apply

    def run(
        self,
        tensors: Tensors,
        scalars: tuple[object, ...],
        config: Mapping[str, object],
        out: Tensor | None = None,
    ) -> Tensor:
        keywords = "\n".join(words(config)) if config else ""
        if (
            is_dynamo_compiling()
            or is_transformed()
            or _len_torch_dispatch_stack()
            or _is_tracing()
        ):
            return self.dispatch(tensors, scalars, keywords, out)
        layouts = signature(tensors, out, PLAIN, is_grad_enabled())
        if layouts is None:
            if self.recorded and out is None and signature(tensors, None, PLAIN, False):
                return self.recorded(*tensors, *scalars, keywords)
            return self.dispatch(tensors, scalars, keywords, out)
        key = (layouts, scalars, keywords)
        call = self.calls.get(key) or self.prepare(key, tensors, scalars, keywords, out)
        return call.run(tensors, out)

    def check_tensors(self, tensors: Tensors, out: Tensor | None) -> dict[str, Tensor | None]:
        named = dict(zip([*self.names, "out"], (*tensors, out), strict=True))
        for name, it in named.items():
            if not isinstance(it, Tensor) and not (it is None and name in (*self.optional, "out")):
                raise TypeError(f"{name} is {type(it).__name__}; it must be a tensor")
        return named

    def prepare(
        self,
        key: tuple[object, ...],
        tensors: Tensors,
        scalars: tuple[object, ...],
        keywords: str,
        out: Tensor | None,
    ) -> Call:
        device = check_devices(self.check_tensors(tensors, out))
        job = self.describe(*tensors, *scalars)
        need("out", out, job.dtype, *job.shape)
        if len(self.calls) >= MAX_CALLS:
            self.calls.clear()
        call = self.calls[key] = Call(job, tensors, out, device, keywords)
        return call

    def dispatch(
        self, tensors: Tensors, scalars: tuple[object, ...], keywords: str, out: Tensor | None
    ) -> Tensor:
        named = self.check_tensors(tensors, out)
        if forward_ad._current_level >= 0:
            raise NotImplementedError("sm100emit has no forward-mode gradients")
        arguments = [autocast(named[it]) if it in self.autocast else named[it] for it in self.names]
        if any(new is not old for new, old in zip(arguments[1:], tensors[1:], strict=True)):
            keywords = without_promise(keywords)
        result: Tensor = self.overload(*arguments, *scalars, keywords)
        if out is None:
            return result
        if result.requires_grad:
            raise RuntimeError("out is given, so there can be no gradient, but an input needs one")
        need("out", out, result.dtype, *result.shape)
        return out.copy_(result)

    def call_for(self, *arguments: Any) -> tuple[Call, Tensors]:
        tensors, (*scalars, keywords) = arguments[: len(self.names)], arguments[len(self.names) :]
        layouts = [
            None if it is None else (it.shape, it.stride(), it.dtype, it.device) for it in tensors
        ]
        key = (*layouts, *scalars, keywords)
        call = self.calls.get(key) or self.prepare(key, tensors, tuple(scalars), keywords, None)
        return call, tensors

    def implementation(self, *arguments: Any) -> Tensor:
        call, tensors = self.call_for(*arguments)
        if self.marks_captures and is_capturing(call.device):
            for it in tensors:
                if it is not None:
                    it.untyped_storage().is_captured = True
        return call.run(tensors, None)

    def fake(self, *arguments: Any) -> Tensor:
        job = self.describe(*arguments[:-1])
        first: Tensor = arguments[0]
        return first.new_empty(job.shape, dtype=job.dtype)


def autocast(tensor: Tensor | None) -> Tensor | None:
    if tensor is None or not torch.is_autocast_enabled(tensor.device.type):
        return tensor
    if tensor.dtype not in (torch.float32, torch.bfloat16, torch.float16):
        return tensor
    return tensor.to(torch.get_autocast_dtype(tensor.device.type))
