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


def are_views_of(whole: Tensor, parameters: Sequence[Tensor]) -> bool:
    address = whole.data_ptr()
    for parameter in parameters:
        if parameter.data_ptr() != address:
            return False
        address += parameter.nbytes
    return True


class Stack:
    """It follows its layers when they are moved, converted, loaded or given new parameters."""

    weight: Tensor
    bias: Tensor | None

    def __init__(self, owner: nn.Module, layers: Sequence[nn.Linear]) -> None:
        self.owner, self.layers = owner, list(layers)
        self.widths = [layer.out_features for layer in layers]
        self.restack()
        self.hook = owner.register_load_state_dict_post_hook(self.after_loading)
        vars(owner)["_apply"] = partial(Stack.apply, self)

    def restack(self) -> None:
        self.weight = stack_parameters([layer.weight for layer in self.layers])
        has_bias = self.layers[0].bias is not None
        self.bias = stack_parameters([layer.bias for layer in self.layers]) if has_bias else None

    def refresh(self) -> None:
        """Compiled code cannot look at addresses; the two hooks keep it right."""
        if torch.compiler.is_compiling():
            return
        intact = are_views_of(self.weight, [layer.weight for layer in self.layers])
        if intact and self.bias is not None:
            intact = are_views_of(self.bias, [layer.bias for layer in self.layers])
        if not intact:
            self.restack()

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
