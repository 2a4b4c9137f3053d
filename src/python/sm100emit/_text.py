"""Configs in, text out. Nothing here needs PyTorch or a GPU."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _native


def words(keys: Mapping[str, object]) -> list[str]:
    """Each keyword as one line of a config."""
    for key, value in keys.items():
        if hasattr(value, "__dlpack__"):
            raise TypeError(f"{key} is a tensor, but no argument of that name takes one")
    lines = [f"{key}={value}" for key, value in keys.items()]
    for line in lines:
        if "\n" in line or "\r" in line or "#" in line:
            raise ValueError(f"{line!r}: a keyword holds one value and nothing more")
    return lines


def emit(config: str = "", /, **keys: object) -> str:
    """The PTX for a config's text, with keywords overriding it."""
    return _native.ptx(config, words(keys))


def explain(config: str = "", /, **keys: object) -> str:
    """A config that gives the same PTX, with the reason for each choice."""
    return _native.explain(config, words(keys))


def contract(config: str = "", /, **keys: object) -> dict[str, Any]:
    """All that it takes to launch the config's PTX without this package."""
    return dict(json.loads(_native.contract(config, words(keys))))


def use_table(path: str | os.PathLike[str] | None) -> None:
    """Has the ops consult a table that `sm100emit tune` wrote, or none."""
    _native.use_table("" if path is None else Path(path).read_text("utf-8"), str(path))
