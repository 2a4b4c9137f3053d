"""Recognizes the parts of Hugging Face models, and swaps in their forwards."""

import re
from collections import Counter
from functools import partial
from typing import Any

import torch
from torch import nn

from . import _forwards
from ._call import check_devices
from ._jobs import HALVES
from ._stack import Stack, are_alike

# Classes go by name and by where they live, so that transformers need not be imported.
PRE_NORM = "Llama|Mistral|Ministral|Mixtral|Qwen2|Qwen2Moe|Qwen3|Qwen3Moe|Gemma"
PART = re.compile(f"({PRE_NORM}|Gemma2|Gemma3)(MLP|RMSNorm|Attention|Experts|DecoderLayer)")
EPILOGUES = {
    "SiLU": "swiglu",
    "SiLUActivation": "swiglu",
    "GELUActivation": "geglu",
    "GELUTanh": "geglu_tanh",
    "NewGELUActivation": "geglu_tanh",
}


def part_of(module: nn.Module) -> tuple[str, str]:
    """Such as ("Llama", "MLP"); empty for a class that is not known."""
    match = PART.fullmatch(type(module).__name__)
    known = match and type(module).__module__.startswith("transformers.models.")
    return (match[1], match[2]) if match and known else ("", "")


def obstacle(module: nn.Module) -> str:
    """Why a module cannot be patched, if it cannot."""
    if "forward" in vars(module):
        return "its forward was already replaced"
    for weight in module.parameters(recurse=False):
        if type(weight) is not nn.Parameter:
            return f"its weights are a {type(weight).__name__}"
        if weight.dtype not in HALVES:
            return f"its weights are {weight.dtype}"
        try:
            check_devices({"its weight": weight})
        except ValueError as error:
            return str(error)
    return ""


class Patch:
    """What patch() did. `replaced` and `left` map module names to how, and why not."""

    def __init__(self, model: nn.Module, config: dict[str, object]) -> None:
        self.replaced: dict[str, str] = {}
        self.left: dict[str, str] = {}
        self._config = config
        self._names = {module: name for name, module in model.named_modules()}
        self._forwards: dict[nn.Module, Any] = {}
        self._stacks: list[Stack] = []
        owners = Counter(id(it) for _, it in model.named_parameters(remove_duplicate=False))
        self._tied = {weight for weight, count in owners.items() if count > 1}
        for module in reversed(self._names):  # children first
            self._visit(module)

    def undo(self) -> None:
        """Gives the model back as it was, with its present weights."""
        for module in self._forwards:
            del vars(module)["forward"]
        while self._stacks:
            self._stacks.pop().dissolve()
        self._forwards.clear()
        self.replaced.clear()

    def __str__(self) -> str:
        lines = [f"replaced {n}: {how}" for how, n in Counter(self.replaced.values()).items()]
        lines += [f"left {n}: {why}" for why, n in Counter(self.left.values()).items()]
        return "\n".join(lines)

    def _install(self, forward: Any, how: str) -> None:
        self._forwards[forward.module] = forward
        vars(forward.module)["forward"] = partial(type(forward).run, forward)
        self.replaced[self._names[forward.module]] = how

    def _leave(self, module: nn.Module, why: str) -> None:
        self.left[self._names[module]] = f"{type(module).__name__}, as {why}"

    def _visit(self, module: Any) -> None:
        family, part = part_of(module)
        is_linear = type(module) is nn.Linear
        if not part and not is_linear:
            if next(module.parameters(recurse=False), None) is not None:
                self._leave(module, "there is no kernel for it")
        elif why := obstacle(module):
            self._leave(module, why)
        elif is_linear:
            self._install(_forwards.Linear(module, self._config), "linear")
        elif part == "RMSNorm":
            is_gemma = family.startswith("Gemma")
            eps = module.eps if is_gemma else module.variance_epsilon
            self._install(_forwards.Norm(module, {}, eps, float(is_gemma)), "rms_norm")
        elif part == "Attention":
            self._fuse_projections(module)
        elif part == "DecoderLayer":
            self._fuse_layer(module, family)
        elif (epilogue := EPILOGUES.get(type(module.act_fn).__name__)) is None:
            self._leave(module, f"its activation is {type(module.act_fn).__name__}")
        elif part == "MLP":
            self._fuse_mlp(module, epilogue)
        else:
            self._install(_forwards.Experts(module, self._config, epilogue), "moe")

    def _can_stack(self, layers: list[nn.Linear]) -> bool:
        patched = all(it in self._forwards and id(it.weight) not in self._tied for it in layers)
        return patched and are_alike(layers)

    def _stack(self, owner: nn.Module, layers: list[nn.Linear]) -> Stack:
        self._stacks.append(Stack(owner, layers))
        return self._stacks[-1]

    def _fuse_projections(self, attention: Any) -> None:
        layers = [attention.q_proj, attention.k_proj, attention.v_proj]
        if not self._can_stack(layers):
            self._leave(attention, "q, k and v cannot be stacked")
            return
        stack = self._stack(attention, layers)
        shares: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
        for index, layer in enumerate(layers):
            forward = _forwards.Projection(layer, self._config, stack, index, shares)
            self._install(forward, "linear, with q, k and v in one product")

    def _fuse_mlp(self, mlp: Any, epilogue: str) -> None:
        layers = [mlp.gate_proj, mlp.up_proj, mlp.down_proj]
        if not self._can_stack(layers) or layers[0].bias is not None:
            self._leave(mlp, "its three layers are not plain ones without a bias")
            return
        stack = self._stack(mlp, layers[:2])
        self._install(_forwards.Mlp(mlp, self._config, stack, layers[2], epilogue), "mlp")

    def _fuse_layer(self, layer: Any, family: str) -> None:
        norm = self._forwards.get(layer.post_attention_layernorm)
        mlp = self._forwards.get(getattr(layer, "mlp", layer))
        # Before version 5 of transformers, a layer returned a tuple.
        returns_tensor = type(layer).forward.__annotations__.get("return") is torch.Tensor
        if re.fullmatch(PRE_NORM, family) and returns_tensor and norm and mlp:
            forward = _forwards.Layer(layer, self._config, norm, mlp)
            self._install(forward, "decoder layer, with norm and residual inside mlp")


def patch(model: nn.Module, **config: object) -> Patch:
    """Makes a model's inference run on these kernels, in place. Keywords are config keys."""
    report = Patch(model, config)
    torch.cuda.empty_cache()  # of the blocks that the stacked weights left
    return report
