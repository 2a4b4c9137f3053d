"""Several linear layers' weights as one matrix, at no cost in memory."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


def stack_parameters(parameters: Sequence[Tensor]) -> Tensor:
    """Their concatenation. Each parameter becomes a view of it, and keeps its name and identity."""
    with torch.inference_mode(False), torch.no_grad():
        whole = torch.cat(list(parameters))
        for parameter, rows in zip(
            parameters, whole.split([len(it) for it in parameters]), strict=True
        ):
            parameter.data = rows
    return whole


def are_views_of(whole: Tensor | None, parameters: Sequence[Any]) -> bool:
    if whole is None:
        return all(it is None for it in parameters)
    address = whole.data_ptr()
    for parameter in parameters:
        if type(parameter) is not nn.Parameter or parameter.data_ptr() != address:
            return False
        address += parameter.nbytes
    return True


def are_alike(layers: Sequence[nn.Linear]) -> bool:
    plain = all(type(it.weight) is nn.Parameter for it in layers)
    return (
        plain and len({(it.weight.dtype, it.weight.device, it.bias is None) for it in layers}) == 1
    )


class Stack:
    """It follows its layers when they are moved, converted, loaded or given new parameters."""

    weight: Tensor
    bias: Tensor | None

    def __init__(self, owner: nn.Module, layers: Sequence[nn.Linear]) -> None:
        self.owner, self.layers = owner, list(layers)
        self.restack()
        self.hook = owner.register_load_state_dict_post_hook(self.after_loading)
        vars(owner)["_apply"] = partial(Stack.apply, self)

    def restack(self) -> None:
        self.usable = are_alike(self.layers)
        if not self.usable:
            self.weight, self.bias = torch.empty(0), None
            return
        self.weight = stack_parameters([layer.weight for layer in self.layers])
        has_bias = self.layers[0].bias is not None
        self.bias = stack_parameters([layer.bias for layer in self.layers]) if has_bias else None
        self.widths = [len(layer.weight) for layer in self.layers]
        if self.weight.is_cuda:  # the next kernel may take the weights to be constant
            torch.cuda.current_stream(self.weight.device).synchronize()

    def refresh(self) -> bool:
        """Whether the stack can be used. Compiled code sees no addresses, and trusts the hooks."""
        if not torch.compiler.is_compiling() and not (
            are_views_of(self.weight, [layer.weight for layer in self.layers])
            and are_views_of(self.bias, [layer.bias for layer in self.layers])
        ):
            self.restack()
        return self.usable

    def after_loading(self, *_: object) -> None:
        self.refresh()

    def apply(self, function: Callable[[Tensor], Tensor], *args: Any, **kwargs: Any) -> nn.Module:
        """Module._apply, through which every .to() and .half() goes."""
        type(self.owner)._apply(self.owner, function, *args, **kwargs)
        self.refresh()
        return self.owner

    def dissolve(self) -> None:
        self.hook.remove()
        del vars(self.owner)["_apply"]
        with torch.inference_mode(False), torch.no_grad():
            for layer in self.layers:
                for parameter in layer.parameters():
                    parameter.data = parameter.clone()
