"""A job bound to tensors' strides and device: worked out once, and then only addresses change."""

import itertools
import math
import os
from collections.abc import Mapping

import torch
from torch import Tensor

from . import _background, _native, _simulator
from ._jobs import Job, Operand
from ._text import contract, words

Tensors = tuple[Tensor | None, ...]
Strides = tuple[int, int, int]
DENSE = (0, 0, 0)
REPEATS = 8  # after which a call is worth its best kernel
WEIGHTS = (
    "b",
    "b_part2",
    "b_part3",
    "b2",
    "scale_b",
    "scale_b2",
    "zero_b",
    "zero_b2",
    "exceptions",
    "exceptions2",
)

# A build without CUDA lacks these. The last is the quickest way to a new tensor.
current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", lambda _: 0)
current_device = getattr(torch._C, "_cuda_getDevice", lambda: None)
empty_on_current_device = torch._C._dynamo.guards._empty_strided_cuda


def strides_in(tensor: Tensor | None, operand: Operand) -> tuple[Strides, bool] | None:
    """The strides to pass, and whether they are the transpose's; None if it must be copied."""
    if tensor is None or tensor.is_contiguous():
        return DENSE, False
    shape = (operand.batches, operand.rows, operand.columns)
    try:
        view = tensor.view(shape)
    except RuntimeError:
        return None
    # To the library, 0 means dense, and the stride of a side of length 1 means nothing.
    if any(side > 1 and stride == 0 for side, stride in zip(shape, view.stride(), strict=True)):
        return None
    batch, row, column = view.stride()
    if operand.strided:
        return (batch, row, column), False
    if (column == 1 or operand.columns == 1) and (row >= operand.columns or operand.rows == 1):
        return (batch * operand.packed, row * operand.packed, 0), False
    if operand.transpose and row == 1 and column >= operand.rows:
        return (batch, column, 0), True
    return None


def is_promise(line: str) -> bool:
    return line.lower().startswith("weights_constant=")


def without_promise(keywords: str) -> str:
    """Weights that were just copied or converted are not constant, whatever the caller's are."""
    return "\n".join(itertools.filterfalse(is_promise, keywords.split("\n")))


def has_promise(keywords: str) -> bool:
    """In any spelling that the library reads."""
    lines = filter(is_promise, keywords.split("\n"))
    return any(contract(it)["config"]["weights_constant"] for it in lines)


def is_simulated() -> bool:
    return os.environ.get("SM100EMIT_DRIVER") == "sim"


def check_devices(named: Mapping[str, Tensor | None]) -> torch.device:
    (first, device), *others = ((name, it.device) for name, it in named.items() if it is not None)
    for name, other in others:
        if other != device:
            raise ValueError(f"{name} is on {other}, but {first} is on {device}")
    simulated = is_simulated()
    if simulated and device.type not in ("cpu", "meta"):
        raise ValueError(f"{first} is on {device}; the simulator takes CPU tensors")
    if not simulated and device.type not in ("cuda", "meta"):
        raise ValueError(f"{first} is on {device}; move it to a GPU, or set SM100EMIT_DRIVER=sim")
    return device


class Call:
    def __init__(
        self, job: Job, tensors: Tensors, out: Tensor | None, device: torch.device, keywords: str
    ) -> None:
        self.shape, self.dtype, self.device, self.index = job.shape, job.dtype, device, device.index
        self.strides = torch.empty(job.shape, device="meta").stride()
        self.on_gpu = device.type == "cuda"
        self.runs = 0
        self.has_work = math.prod(job.shape) > 0 and device.type != "meta"

        output = Operand("c", 1, job.sizes[0], job.shape[-1])
        config, operands, copied = dict(job.config), [], []
        for tensor, operand in zip((*tensors, out), (*job.operands, output), strict=True):
            fit = strides_in(tensor, operand)
            strides, transposed = fit or (DENSE, False)
            if transposed:
                config[operand.transpose] = not config[operand.transpose]
            operands.append((operand.slot, *strides))
            copied.append(fit is None)
        *self.copied, self.out_is_copied = copied
        self.copies = any(copied)
        if any(it.slot in WEIGHTS for it in itertools.compress(job.operands, copied)):
            keywords = without_promise(keywords)
        promised = not self.on_gpu and has_promise(keywords)
        self.constants = [promised and it.slot in WEIGHTS for it in job.operands]
        text = "\n".join([keywords, *words(config)])
        self.native = _native.prepare(text, job.sizes, job.global_experts, job.eps, operands)

    def allocate(self, size: int) -> Tensor:
        return torch.empty(size, dtype=torch.uint8, device=self.device)

    def with_copies(self, tensors: Tensors) -> Tensors:
        pairs = zip(tensors, self.copied, strict=True)
        return tuple(it.contiguous() if it is not None and copy else it for it, copy in pairs)

    def warm_up(self, tensors: Tensors, out: Tensor, max_m: int) -> None:
        if self.has_work:
            stream = current_stream(self.index) if self.on_gpu else 0
            _native.warm_up(self.native, stream, max_m, self.with_copies(tensors), out)

    def run(self, tensors: Tensors, out: Tensor | None) -> Tensor:
        if self.copies:
            if out is not None and self.out_is_copied:
                return out.copy_(self.run(tensors, None))
            tensors = self.with_copies(tensors)
        if out is not None:
            torch.autograd.graph.increment_version(out)
        elif self.on_gpu and current_device() == self.index:
            out = empty_on_current_device(self.shape, self.strides, self.dtype)
        else:
            out = torch.empty(self.shape, dtype=self.dtype, device=self.device)
        if self.has_work and self.on_gpu:
            _native.launch(self.native, current_stream(self.index), self.allocate, tensors, out)
        elif self.has_work:
            _simulator.launch(self.native, self.allocate, tensors, out, self.constants)
        self.runs += 1
        if self.runs == REPEATS and self.has_work:
            _background.load_best(self.native, tensors, out)
        return out
