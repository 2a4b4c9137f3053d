"""A witness's folder: its kernel.ptx, and in `launch` the words for `sm100emit sim`."""

from functools import partial
from pathlib import Path

import from_cutlass
import from_triton
import packages


def folder_of(witness):
    packages.install()
    if witness.kernel == "cutlass":
        producer, source = from_cutlass, from_cutlass.SOURCE
    else:
        producer, source = from_triton, packages.HERE / "triton_kernels.py"
    inputs = [repr(witness), repr(witness.shape), Path(producer.__file__), source]
    return packages.cached(witness.name, inputs, partial(producer.generate, witness))
