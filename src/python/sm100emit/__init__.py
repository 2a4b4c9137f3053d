"""GEMM kernels as PTX, straight from a config, and PyTorch ops that run them."""

import importlib
from typing import TYPE_CHECKING

from . import _native
from ._text import contract, emit, explain, use_table

if TYPE_CHECKING:
    from ._ops import grouped_mm, linear, mlp, moe, rms_norm, scaled_mm, swiglu
    from ._patch import Patch, patch

__version__ = _native.version()
__all__ = [
    "Patch",
    "contract",
    "emit",
    "explain",
    "grouped_mm",
    "linear",
    "mlp",
    "moe",
    "patch",
    "rms_norm",
    "scaled_mm",
    "swiglu",
    "use_table",
]


def __getattr__(name: str) -> object:
    """Imports PyTorch only once something needs it."""
    if name not in __all__:
        raise AttributeError(f"module 'sm100emit' has no attribute {name!r}")
    module = "._patch" if name.lower() == "patch" else "._ops"
    value = globals()[name] = getattr(importlib.import_module(module, __name__), name)
    return value
