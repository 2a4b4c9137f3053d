"""The pinned packages and the generated kernels, both cached outside the tree."""

import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sm100emit" / "witness"
REQUIREMENTS = HERE / "requirements.txt"


class Unavailable(Exception):
    """This machine cannot have something that a witness needs."""


def cached(name: str, inputs: list[str | Path], make: Callable[[Path], None]) -> Path:
    """Returns the folder that `make` fills, and makes it only once for the same inputs."""
    digest = hashlib.sha256()
    for part in [REQUIREMENTS, *inputs]:
        digest.update(part.read_bytes() if isinstance(part, Path) else part.encode())
    folder = CACHE / f"{name}-{digest.hexdigest()[:16]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                fresh = Path(scratch) / name
                fresh.mkdir()
                make(fresh)
                fresh.rename(folder)
    return folder


def pip_install(folder: Path) -> None:
    options = ["--quiet", "--no-deps", "--only-binary=:all:", "--no-compile", "--retries=1"]
    command = [sys.executable, "-m", "pip", "install", *options]
    command += ["--target", str(folder), "--requirement", str(REQUIREMENTS)]
    pip = subprocess.run(command, capture_output=True, text=True, check=False)
    if pip.returncode:
        raise Unavailable("pip cannot install the witnesses: " + pip.stderr.strip().split("\n")[-1])


def install() -> Path:
    """Makes the packages importable, and returns their folder."""
    folder = cached("packages", [sys.implementation.cache_tag], pip_install)
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    return folder
