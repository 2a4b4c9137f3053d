"""Watches a model run once, and loads what each of its calls needs at any number of tokens."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.hub import tqdm
from torch.utils._python_dispatch import TorchDispatchMode

from ._call import Call, Tensors
from ._op import BY_OVERLOAD

SAMPLE_TOKENS = 2
FULL_ALIGNMENT = 16


class Watcher(TorchDispatchMode):  # type: ignore[misc]
    """It keeps one call of each kind: a model's layers are mostly alike."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[object, tuple[Call, Tensors, Tensor]] = {}

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func in BY_OVERLOAD:
            call, tensors = BY_OVERLOAD[func].call_for(*args)
            offsets = (it.data_ptr() % FULL_ALIGNMENT for it in tensors if it is not None)
            self.seen.setdefault((call, *offsets), (call, tensors, result))
        return result


def sample_for(model: nn.Module) -> Tensor:
    embeddings = getattr(model, "get_input_embeddings", lambda: model)()
    for it in embeddings.modules():
        if isinstance(it, nn.Embedding):
            return it.weight.new_zeros(1, SAMPLE_TOKENS, dtype=torch.long)
        if isinstance(it, nn.Linear):
            return it.weight.new_zeros(1, SAMPLE_TOKENS, it.in_features)
    raise ValueError("the model has no embedding or linear layer to tell its input by; pass run")


def warm_up(
    model: nn.Module,
    max_tokens: int = 8192,
    *,
    run: Callable[[nn.Module], object] | None = None,
    progress: bool = True,
) -> None:
    """Compiles and loads all that a patched model needs for up to `max_tokens` in one call.

    `run(model)` calls it once on a small input, if token ids or one tensor are not enough.
    """
    if max_tokens < 1:
        raise ValueError(f"max_tokens is {max_tokens}; it must be at least 1")
    with torch.no_grad(), torch.compiler.set_stance("force_eager"), Watcher() as watcher:
        (run or (lambda it: it(sample_for(it))))(model)
    if not watcher.seen:
        raise ValueError("the model ran none of our kernels; patch it first, and see what is left")
    with tqdm(total=len(watcher.seen), unit="layer", disable=not progress) as bar:
        for call, tensors, out in watcher.seen.values():
            call.warm_up(tensors, out, max_tokens)
            bar.update(1)
