"""GEMM kernels as PTX, straight from a config, and PyTorch ops that run them."""

import importlib
from typing import TYPE_CHECKING

from . import _native
from ._text import contract, emit, explain, use_table

if TYPE_CHECKING:
    from ._checkpoints import from_checkpoint
    from ._ops import grouped_mm, linear, mlp, moe, rms_norm, scaled_mm, swiglu
    from ._pack import pack
    from ._packed import PackedWeight, from_codes
    from ._patch import Patch, patch
    from ._quantize import quantize
    from ._warm_up import warm_up

__version__ = _native.version()
__all__ = [
    "PackedWeight",
    "Patch",
    "contract",
    "emit",
    "explain",
    "from_checkpoint",
    "from_codes",
    "grouped_mm",
    "linear",
    "mlp",
    "moe",
    "pack",
    "patch",
    "quantize",
    "rms_norm",
    "scaled_mm",
    "swiglu",
    "use_table",
    "warm_up",
]
_MODULES = {
    "Patch": "._patch",
    "patch": "._patch",
    "warm_up": "._warm_up",
    "pack": "._pack",
    "PackedWeight": "._packed",
    "from_codes": "._packed",
    "from_checkpoint": "._checkpoints",
    "quantize": "._quantize",
}


def __getattr__(name: str) -> object:
    """Imports PyTorch only once something needs it."""
    if name not in __all__:
        raise AttributeError(f"module 'sm100emit' has no attribute {name!r}")
    module = importlib.import_module(_MODULES.get(name, "._ops"), __name__)
    value = globals()[name] = getattr(module, name)
    return value
