"""Runs a call on CPU tensors, by lending their memory to the simulator."""

import contextlib
import ctypes
import functools
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from torch import Tensor

from . import _native

lending = threading.Lock()


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(__file__).with_name("libsm100emit-sim.so")))


def launch(
    call: object,
    allocate: Callable[[int], Tensor],
    tensors: tuple[Tensor | None, ...],
    out: Tensor,
    constants: Sequence[bool],
) -> None:
    with lending, contextlib.ExitStack() as loans:

        def lend(tensor: Tensor, constant: bool = False) -> Tensor:
            storage = tensor.untyped_storage()
            address, size = ctypes.c_void_p(storage.data_ptr()), ctypes.c_size_t(storage.nbytes())
            library().sm100sim_attach(address, size)
            loans.callback(library().sm100sim_detach, address)
            if constant:
                library().sm100sim_declare_constant(address, size)
            return tensor

        for tensor, constant in zip(tensors, constants, strict=True):
            if tensor is not None:
                lend(tensor, constant)
        _native.launch(call, 0, lambda size: lend(allocate(size)), tensors, lend(out))
