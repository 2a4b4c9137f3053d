"""A call that repeats gets its best kernel from another thread, so a stand-in does not stay."""

import contextlib
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

import torch
from torch import Tensor

from . import _native

compilers = ThreadPoolExecutor(4, "sm100emit")
pending: set[Future[None]] = set()


class Address(NamedTuple):
    """All that choosing a kernel reads of a tensor. It keeps no memory alive."""

    value: int

    def data_ptr(self) -> int:
        return self.value


def load_best(call: object, tensors: tuple[Tensor | None, ...], out: Tensor) -> None:
    *inputs, output = (None if it is None else Address(it.data_ptr()) for it in (*tensors, out))
    device = out.device

    def load() -> None:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        _native.warm_up(call, 0, 0, tuple(inputs), output)

    with contextlib.suppress(RuntimeError):  # the interpreter is ending
        job = compilers.submit(load)
        pending.add(job)
        job.add_done_callback(pending.discard)


def finish() -> None:
    wait(pending.copy())
