"""Recognizes the parts of Hugging Face models, and gives them our forwards."""

import re
import weakref
from collections import Counter
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import nn

from . import _forwards, _jobs, _native
from ._call import check_devices, is_simulated
from ._forwards import Patched, patched_class
from ._held import Held, hold, storage_of
from ._stock import epilogue_for, is_stock
from ._text import words

# Classes go by name and by where they live, so that transformers need not be imported.
PRE_NORM = "Llama|Mistral|Ministral|Mixtral|Qwen2|Qwen2Moe|Qwen3|Qwen3Moe|Gemma"
PART = re.compile(f"({PRE_NORM}|Gemma2|Gemma3)(MLP|RMSNorm|Attention|Experts|DecoderLayer)")
KINDS: dict[str, type[Patched]] = {
    "MLP": _forwards.Mlp,
    "RMSNorm": _forwards.Norm,
    "Attention": _forwards.Attention,
    "Experts": _forwards.Experts,
}


def kind_of(module: Any) -> Any:
    """The forward that we have for the module's class, if any."""
    if type(module) is nn.Linear:
        return _forwards.Linear
    match = PART.fullmatch(type(module).__name__)
    if not match or not type(module).__module__.startswith("transformers.models."):
        return None
    family, part = match.groups()
    if part == "RMSNorm" and family.startswith("Gemma"):
        return _forwards.GemmaNorm
    if part != "DecoderLayer":
        return KINDS[part]
    # Before version 5 of transformers, a layer returned a tuple.
    returns_tensor = type(module).forward.__annotations__.get("return") is torch.Tensor
    is_dense = isinstance(getattr(module, "mlp", None), _forwards.Mlp)
    return (
        _forwards.Layer if re.fullmatch(PRE_NORM, family) and returns_tensor and is_dense else None
    )


def obstacle(module: Any) -> str:
    """Why a patched module now runs its original forward, if it does."""
    if not module._is_active():
        return "its forward was replaced"
    if isinstance(module, (_forwards.Mlp, _forwards.Experts)) and not epilogue_for(module.act_fn):
        return (
            f"its activation is a {type(module.act_fn).__name__} that no kernel is known to match"
        )
    for name, weight in module.named_parameters():
        if isinstance(module, _forwards.Mlp) and name.endswith("bias"):
            return "its layers have a bias"
        if type(weight) not in (nn.Parameter, Held):
            return f"its weights are a {type(weight).__name__}"
        if weight.dtype not in _jobs.HALVES:
            return f"its weights are {weight.dtype}"
        try:
            check_devices({"its weight": weight})
        except ValueError as error:
            return str(error)
    return ""


def products_of(module: Any) -> list[list[Any]]:
    """The weights of each product that a patched module makes."""
    together = {
        _forwards.Attention: ("q_proj", "k_proj", "v_proj"),
        _forwards.Mlp: ("gate_proj", "up_proj"),
    }
    for kind, names in together.items():
        if isinstance(module, kind):
            return [_forwards.linear_parameters(*_forwards.children(module, *names))[0]]
    if isinstance(module, _forwards.Experts):
        return [[module.gate_up_proj], [module.down_proj]]
    return [[module._parameters.get("weight")]] if isinstance(module, _forwards.Linear) else []


def check_packable(model: nn.Module) -> None:
    device = "cpu" if is_simulated() else "cuda"
    if not any(
        it.dtype == torch.bfloat16 and it.device.type == device for it in model.parameters()
    ):
        raise ValueError("only bf16 weights on a GPU are packed; move and convert the model first")


def pack_weights(model: nn.Module) -> None:
    """A weight whose memory another shares, as a tied embedding does, stays as it is."""
    parameters = (it for _, it in model.named_parameters(remove_duplicate=False))
    users = Counter(storage_of(it) for it in parameters if type(it) is nn.Parameter)

    def can_hold(it: Any) -> bool:
        is_plain = type(it) is nn.Parameter and it.dtype == torch.bfloat16 and not it.is_meta
        return is_plain and users[storage_of(it)] == 1

    for module in model.modules():  # parents first
        if isinstance(module, Patched) and not obstacle(module):
            for parts in products_of(module):
                if parts and all(map(can_hold, parts)):
                    hold(parts)


@dataclass
class Entry:
    """It keeps no module alive, and so remembers what it last saw."""

    name: str
    class_name: str
    module: "weakref.ref[Any] | None" = None  # if it was patched
    how: str = ""
    why_not: str = ""

    def adopt(self, module: nn.Module, config: dict[str, object]) -> None:
        vars(module)["_keywords"] = config
        self.module = weakref.ref(module)

    def refreshed(self) -> "Entry":
        if self.module and (module := self.module()) is not None:
            self.how, self.why_not = module.how, obstacle(module)
        return self


class Patch:
    """What patch() did. `replaced` and `left` follow the model when it is moved or converted."""

    def __init__(self, model: nn.Module, config: dict[str, object]) -> None:
        self._entries: list[Entry] = []
        for name, module in reversed(list(model.named_modules())):  # children first
            entry = Entry(name, type(module).__name__)
            if isinstance(module, Patched) and module._keywords is not None:
                entry.why_not = "it is patched already"
            elif isinstance(module, Patched):
                entry.adopt(module, config)
            elif (kind := kind_of(module)) is None:
                if next(module.parameters(recurse=False), None) is None:
                    continue
                entry.why_not = "there is no kernel for it"
            elif "forward" in vars(module) or not is_stock(type(module), type(module).forward):
                entry.why_not = "its forward was replaced"
            else:
                module.__class__ = patched_class(kind, cast("Any", type(module)))
                entry.adopt(module, config)
            self._entries.append(entry.refreshed())

    @property
    def replaced(self) -> dict[str, str]:
        """How each module that runs on our kernels does, by its name."""
        return {it.name: it.how for it in self._entries if not it.refreshed().why_not}

    @property
    def left(self) -> dict[str, str]:
        """Why each other module does not."""
        idle = (it for it in self._entries if it.refreshed().why_not)
        return {it.name: f"{it.class_name}, as {it.why_not}" for it in idle}

    def undo(self) -> None:
        """Gives the model back as it was, with its present weights."""
        for entry in self._entries:
            if entry.module and (module := entry.module()) is not None:
                for it in module.parameters(recurse=False):
                    if isinstance(it, Held):
                        it.become(it.copied())
                vars(module).pop("_keywords")
                vars(module).pop("_ready", None)
                # A hook may hold on to our forward, and another library's subclass to our class.
                if "forward" not in vars(module) and module._original in type(module).__bases__:
                    module.__class__ = module._original
        self._entries = [it for it in self._entries if not it.module]

    def __str__(self) -> str:
        lines = [f"replaced {n}: {how}" for how, n in Counter(self.replaced.values()).items()]
        lines += [f"left {n}: {why}" for why, n in Counter(self.left.values()).items()]
        return "\n".join(lines)


def patch(model: nn.Module, *, pack: str | None = None, **config: object) -> Patch:
    """Makes a model's inference run on these kernels, in place. Other keywords are config keys."""
    if pack not in (None, "bf12"):
        raise ValueError(f"pack is {pack!r}; it must be 'bf12' or None")
    if pack:
        check_packable(model)
    settled = _jobs.base_config("gemm", "bf16", "bf16", "bf16", "swiglu", "halves")
    _native.prepare("\n".join(words(settled) + words(config)), (0, 0, 0), 0, 0, [])
    report = Patch(model, config)
    if pack:
        pack_weights(model)
    return report
