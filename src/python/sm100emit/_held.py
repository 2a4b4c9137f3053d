"""Parameters that are held as bf12, and that PyTorch takes for the bf16 tensors they were.

An op on one gets an unpacked copy. If it writes the copy, that is packed again. If it makes a view
or takes an address, the copy serves as the weights until nothing else refers to it.
"""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from . import _op
from ._packed import PackedWeight, lossless

ADDRESSING = ("data_ptr", "untyped_storage", "storage", "_typed_storage", "__dlpack__", "tolist")


def storage_of(tensor: Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def users_of(tensor: Tensor) -> int:
    return int(torch._C._storage_Use_Count(storage_of(tensor)))


class Stack:
    """The weights of one product: one matrix, or several one above the other."""

    def __init__(self, parts: Sequence[Tensor]) -> None:
        self.shapes, self.device = [it.shape for it in parts], parts[0].device
        self.bounds = [0, *itertools.accumulate(len(it) for it in parts)]
        self.packed: PackedWeight | None = pack_together(parts)
        self.lent: list[Tensor] = []  # each part, with memory of its own as it had
        self.saw_capture = False
        _op.Op.marks_captures = True

    @property
    def is_captured(self) -> bool:
        """Whether a CUDA graph has the addresses of these weights."""
        read = self.lent if self.packed is None else [self.packed.codes]
        return self.saw_capture or any(hasattr(it.untyped_storage(), "is_captured") for it in read)

    def rows(self, first: int, count: int) -> PackedWeight:
        assert self.packed is not None
        if count == len(self.shapes):
            return self.packed
        own = slice(self.bounds[first], self.bounds[first + count])
        return dataclasses.replace(
            self.packed, codes=self.packed.codes[own], scales=self.packed.scales[own]
        )

    def plain(self, nth: int) -> Tensor:
        if self.lent:
            return self.lent[nth]
        with torch.inference_mode(self.is_captured):  # whose tensors refuse writes through views
            return self.rows(nth, 1).unpack()

    def completed(self, some: dict[int, Tensor]) -> list[Tensor]:
        return [some[i] if i in some else self.plain(i) for i in range(len(self.shapes))]

    def lend(self, some: dict[int, Tensor]) -> None:
        self.lent = self.completed(some)
        self.packed = self.packed if self.is_captured else None

    def check_writable(self) -> None:
        if self.is_captured:
            raise RuntimeError(
                "a CUDA graph reads these packed weights, so they cannot be written; "
                "undo the patch, and capture again"
            )

    def take_written(self, some: dict[int, Tensor]) -> None:
        if not self.lent:
            self.packed = pack_together(self.completed(some))

    def before_product(self) -> None:
        if _op.is_capturing(self.device):
            self.saw_capture = True
        elif self.lent and max(map(users_of, self.lent)) <= users_of(torch.empty(1)):
            self.take_back()

    def take_back(self) -> None:
        if self.packed is None and self.is_captured:  # the graph reads what was lent
            return
        self.packed, self.lent = self.packed or pack_together(self.lent), []


def pack_together(parts: Sequence[Tensor]) -> PackedWeight:
    with torch.inference_mode(False), torch.no_grad():
        return lossless(torch.cat(list(parts)) if parts[1:] else parts[0])


class Held(Tensor):  # type: ignore[misc]
    stack: Stack
    nth: int

    @staticmethod
    def of(stack: Stack, nth: int) -> "Held":
        with torch.inference_mode(False):
            held: Held = Tensor._make_wrapper_subclass(
                Held, stack.shapes[nth], dtype=torch.bfloat16, device=stack.device
            )
        held.stack, held.nth = stack, nth
        return held

    def copied(self) -> Tensor:
        values = self.stack.plain(self.nth).clone()
        return (
            nn.Parameter(values, self.requires_grad) if isinstance(self, nn.Parameter) else values
        )

    def become(self, values: Tensor) -> None:
        """Whoever refers to it then has a plain tensor."""
        plain = values.detach()
        if isinstance(self, nn.Parameter):
            plain = nn.Parameter(plain, self.requires_grad)
        torch.utils.swap_tensors(self, plain)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.copied().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict[int, object]) -> Tensor:
        return self.copied()

    def __repr__(self) -> str:
        return f"Held({self.copied().data})"

    @classmethod
    def __torch_function__(cls, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name == "__set__" and func.__self__.__name__ == "data":
            held, values = args
            if values is not held:
                set_data(held, values.copied() if isinstance(values, Held) else values)
            return None
        if name in ADDRESSING:
            return on_plain_values(func, args, kwargs or {}, (), lends=name != "tolist")
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **(kwargs or {}))

    @classmethod
    def __torch_dispatch__(cls, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.ops.aten.detach.default:
            return Held.of(args[0].stack, args[0].nth)
        parameters, kwargs = func._schema.arguments, kwargs or {}
        given = dict(zip((it.name for it in parameters), args, strict=False)) | kwargs
        written = [given.get(it.name) for it in parameters if it.is_write]
        return on_plain_values(func, args, kwargs, written, lends=False)


def set_data(tensor: Tensor, values: Tensor) -> None:
    if isinstance(tensor, Held):
        tensor.become(values)
    else:
        tensor.data = values


def stacks_in(tree: object) -> set[Stack]:
    return {it.stack for it in tree_leaves(tree) if isinstance(it, Held)}


def on_plain_values(
    func: Callable[..., Any], args: Any, kwargs: Any, written: Sequence[object], *, lends: bool
) -> Any:
    for stack in stacks_in(written):
        stack.check_writable()
    values: dict[Stack, dict[int, Tensor]] = {it: {} for it in stacks_in((args, kwargs))}

    def plain(held: Held) -> Tensor:
        own = values[held.stack]
        if held.nth not in own:
            own[held.nth] = held.stack.plain(held.nth)
        return own[held.nth].detach()

    args, kwargs = tree_map_only(Held, plain, (args, kwargs))
    result = func(*args, **kwargs)
    for stack in stacks_in(written):
        stack.take_written(values[stack])
    if len(written) == 1 and isinstance(result, Tensor):
        return written[0]
    results = (it for it in tree_leaves(result) if isinstance(it, Tensor))
    viewed = {storage_of(it) for it in results if it.layout == torch.strided}
    for stack, some in values.items():
        if lends or not viewed.isdisjoint(map(storage_of, some.values())):
            stack.lend(some)
    return result


def hold(parameters: Sequence[nn.Parameter]) -> None:
    """In place, so that optimizers and ties still refer to them."""
    stack = Stack(parameters)
    if stack.rows(0, 1).format != "bf12":
        return
    for nth, it in enumerate(parameters):
        held = nn.Parameter(Held.of(stack, nth), it.requires_grad)
        vars(held).update(vars(it))
        torch.utils.swap_tensors(it, held)


def held_weights(x: Tensor, parts: Sequence[Any]) -> PackedWeight | Tensor | list[Tensor] | None:
    """What multiplies x in the place of these parameters, if they follow each other in a stack."""
    stack, first = parts[0].stack, parts[0].nth
    for nth, it in enumerate(parts, first):
        if type(it) is not Held or it.stack is not stack or it.nth != nth:
            return None
        if torch.is_grad_enabled() and it.requires_grad:
            return None
    if x.dtype != torch.bfloat16 or x.device != stack.device:
        return None
    if not torch.compiler.is_dynamo_compiling():
        stack.before_product()
    if stack.packed is not None:
        return stack.rows(first, len(parts))
    return stack.lent[first : first + len(parts)] if parts[1:] else stack.lent[first]
