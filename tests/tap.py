"""The Test Anything Protocol for Python tests, which put this folder on sys.path."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
top_srcdir = Path(os.environ.get("top_srcdir") or HERE.parent)  # noqa: SIM112
top_builddir = Path(os.environ.get("top_builddir") or top_srcdir / "build")  # noqa: SIM112
results: list[bool] = []


def diag(text: str) -> None:
    for line in text.splitlines():
        print("#", line, flush=True)


def ok(passed: bool, name: str, detail: str = "") -> bool:
    """The detail is shown only for a failure."""
    results.append(passed)
    print("ok" if passed else "not ok", len(results), "-", name, flush=True)
    if not passed:
        diag(detail)
    return passed


def skip(why: str) -> None:
    results.append(True)
    print("ok", len(results), "# SKIP", why, flush=True)


def done_testing() -> None:
    print(f"1..{len(results)}")
    sys.exit(not all(results))


def sm100emit(
    *words: object, cwd: Path | None = None, **environment: str
) -> subprocess.CompletedProcess[str]:
    """Runs the program that was just built."""
    command = [str(top_builddir.resolve() / "sm100emit"), *map(str, words)]
    env = os.environ | environment
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
