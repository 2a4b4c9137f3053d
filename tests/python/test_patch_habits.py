"""Whatever users do to a model, in any order, a patched one agrees with one that is not.

A habit changes the model in its `Bench`, and may return tensors for the two to agree on. Each
change is large, so that a model that overlooks one is far outside bf16's rounding.
"""

import contextlib
import copy
import functools
import io
import os
import random
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import accelerate
import pytest
import safetensors.torch
import sm100emit
import torch
from accelerate import hooks
from conftest import DEVICE
from models import logits, make
from torch import nn
from torch.nn.utils import parametrize

SEQUENCES = int(os.environ.get("TEST_SEQUENCES", "12"))
FAMILIES = ("qwen2", "llama", "gemma", "qwen3", "mixtral")


@dataclass
class Bench:
    model: nn.Module
    random: random.Random
    for_all: list = field(default_factory=list)  # changes beyond the model, made while it runs
    compiled: object = None
    is_plain: bool = True  # it has no closure or parametrization, which copying would not follow

    def pick(self, *endings):
        """A module of the layer: of those with these names, or with no children."""
        named = self.model.model.layers[0].named_modules()
        found = [it for name, it in named if name.endswith(endings or ("_proj", "norm", "act_fn"))]
        return self.random.choice(found)

    def fresh(self, like):
        generator = torch.Generator().manual_seed(self.random.getrandbits(32))
        scale = like.shape[-1] ** -0.5 if like.dim() > 1 else 0.7
        return (torch.randn(like.shape, generator=generator) * scale).to(like)

    def do(self, habit):
        with contextlib.ExitStack() as stack:
            for change in self.for_all:
                stack.enter_context(change())
            return habit(self) or {}


def scaled(y):
    return -0.5 * y


def scale_output(_module, _args, y):
    return scaled(y)


def scale_input(_module, args):
    return (scaled(args[0]),)


def save_with_accelerate(b):
    with tempfile.TemporaryDirectory() as folder:
        accelerate.Accelerator().save_model(b.model, folder)
        return safetensors.torch.load_file(Path(folder, "model.safetensors"))


def save_and_load_safetensors(b):
    with tempfile.NamedTemporaryFile() as file:
        safetensors.torch.save_model(b.model, file.name)
        safetensors.torch.load_model(b.model, file.name)
        return safetensors.torch.load(Path(file.name).read_bytes())


def save_pretrained(b):
    with tempfile.TemporaryDirectory() as folder:
        b.model.save_pretrained(folder)
        return safetensors.torch.load_file(Path(folder, "model.safetensors"))


def pickle_whole(b):
    if b.is_plain:
        file = io.BytesIO()
        torch.save(b.model, file)
        b.model, b.compiled = torch.load(io.BytesIO(file.getvalue()), weights_only=False), None


def copy_and_overwrite(b):
    if b.is_plain:
        b.model, b.compiled = copy.deepcopy(b.model), None
        with torch.no_grad():
            for it in b.model.parameters():
                it.copy_(b.fresh(it))


def load_state(b):
    state = {name: b.fresh(it) for name, it in b.model.state_dict().items()}
    b.model.load_state_dict(state, assign=b.random.random() < 0.5)


def assign_data(b):
    for it in b.model.parameters():
        it.data = b.fresh(it)


def new_parameter(b):
    layer = b.pick("_proj")
    layer.bias = nn.Parameter(b.fresh(layer.weight[:, 0]))


def new_layer(b):
    attention = b.pick("self_attn")
    like = attention.v_proj.weight
    attention.v_proj = nn.Linear(*like.shape[::-1], bias=False)
    attention.v_proj.weight = nn.Parameter(b.fresh(like))


def new_activation(b):
    owners = [it for it in b.model.modules() if hasattr(it, "act_fn")]
    owners[0].act_fn = b.random.choice([nn.Tanh, nn.GELU, nn.SiLU])()


def new_epsilon(b):
    norm = b.pick("layernorm")
    setattr(norm, "eps" if hasattr(norm, "eps") else "variance_epsilon", 3.0)


def move_and_back(b):
    b.model.cpu().float().to(DEVICE, torch.bfloat16)


def convert(b):
    b.model.to(b.random.choice([torch.float16, torch.bfloat16]))


def hook(b):
    if b.random.random() < 0.5:
        b.pick().register_forward_hook(scale_output)
    else:
        b.pick().register_forward_pre_hook(scale_input)
    b.compiled = None  # torch.compile does not look for new hooks


def hook_globally(b):
    width = b.random.choice([32, 64])

    def change(module, _, y):
        return scaled(y) if isinstance(module, nn.Linear) and y.shape[-1] == width else y

    b.for_all.append(lambda: nn.modules.module.register_module_forward_hook(change))
    b.compiled = None


class ScalingHook(hooks.ModelHook):
    def post_forward(self, _module, output):
        return scaled(output)


def hook_with_accelerate(b):
    hooks.add_hook_to_module(b.pick(), ScalingHook(), append=True)
    b.compiled, b.is_plain = None, False


def wrap_forward(b):
    module = b.pick()
    old = module.forward
    module.forward = lambda x: scaled(old(x))
    b.is_plain = False


def replace_class_forward(b):
    if not b.is_plain:  # a wrapper has bound the old forward, and only ours would look again
        return
    module = b.pick("_proj", "layernorm", "act_fn")
    owner = next(it for it in reversed(type(module).__mro__[:-2]) if "forward" in vars(it))

    @contextlib.contextmanager
    def change():
        old = owner.forward
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(owner, "forward", functools.wraps(old)(lambda it, x: scaled(old(it, x))))
            yield

    b.for_all.append(change)
    b.compiled = None


class Scaled(nn.Module):
    def forward(self, weight):
        return scaled(weight)


def parametrize_weight(b):
    parametrize.register_parametrization(b.pick("_proj", "layernorm"), "weight", Scaled())
    b.compiled, b.is_plain = None, False


def compile_model(b):
    b.compiled = torch.compile(b.model, backend="aot_eager")


def train(b):
    trained = b.random.choice(["", "bias", "layernorm.weight", "v_proj.weight"])
    for name, it in b.model.named_parameters():
        it.requires_grad_(name.endswith(trained) or name == "model.norm.weight")
    tokens = torch.arange(3, 9, device=DEVICE)[None]
    b.model(tokens, labels=tokens).loss.backward()
    gradients = {name: it.grad for name, it in b.model.named_parameters() if it.grad is not None}
    b.model.zero_grad()
    return gradients


HABITS = [
    save_with_accelerate,
    save_and_load_safetensors,
    save_pretrained,
    pickle_whole,
    copy_and_overwrite,
    load_state,
    assign_data,
    new_parameter,
    new_layer,
    new_activation,
    new_epsilon,
    move_and_back,
    convert,
    hook,
    hook_globally,
    hook_with_accelerate,
    wrap_forward,
    replace_class_forward,
    parametrize_weight,
    train,
    compile_model,
]


def run(bench):
    return {"logits": logits(bench.model if bench.compiled is None else bench.compiled)}


def assert_agree(ours, theirs, what):
    assert ours.keys() == theirs.keys(), what
    typical = max(it.float().norm() for it in theirs.values()) / 100 if theirs else 0
    for name, want in theirs.items():
        error = (ours[name].float() - want.float()).norm()
        assert error <= 0.04 * (want.float().norm() + typical), f"{name} after {what}"


def follow(family, habits, seed, pack=None):
    torch.compiler.reset()
    settings = {"num_experts_per_tok": 4} if family == "mixtral" else {}  # so no router has a tie
    plain = make(family, tie_word_embeddings=False, **settings)
    benches = [Bench(it, random.Random(seed)) for it in (copy.deepcopy(plain), plain)]
    sm100emit.patch(benches[0].model, pack=pack)
    for done, habit in enumerate(habits, 1):
        results = [it.do(habit) for it in benches]
        benches[1].compiled = None
        what = [it.__name__ for it in habits[:done]]
        assert_agree(*results, what)
        assert_agree(*(it.do(run) for it in benches), what)


@pytest.mark.parametrize("pack", [None, "bf12"])
@pytest.mark.parametrize("habit", HABITS)
def test_each_habit(habit, pack):
    for seed in range(1 if habit.__name__.startswith(("save", "compile")) else 4):
        follow("qwen2", [habit], seed, pack)


def test_a_compiled_model_follows_its_weights():
    follow("qwen2", [compile_model, assign_data, copy_and_overwrite, compile_model, load_state], 0)
    follow("llama", [compile_model, wrap_forward, new_activation, wrap_forward, new_epsilon], 1)
    follow("mixtral", [compile_model, new_activation, load_state], 2, "bf12")


@pytest.mark.parametrize("pack", [None, "bf12"])
@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_random_sequences(seed, pack):
    follow(FAMILIES[seed % len(FAMILIES)], random.Random(seed).choices(HABITS, k=6), seed, pack)
