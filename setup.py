"""Builds the C project with Autotools, and puts its library and program in the Python package."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

TOP = Path(__file__).resolve().parent
TOOLS = {"autoreconf": "autoconf", "automake": "automake", "libtoolize": "libtool", "make": "make"}
CARRIED = ["sm100emit", "libsm100emit-sim.so", ".libs/libsm100emit.so.0"]


def version() -> str:
    return str(re.findall(r"AC_INIT\(\[\w+\], \[(.+?)\]", (TOP / "configure.ac").read_text())[0])


def missing_packages() -> list[str]:
    missing = [package for tool, package in TOOLS.items() if not shutil.which(tool)]
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append("python3-dev")
    compiler = shlex.split(os.environ.get("CC", "cc"))
    if not shutil.which(compiler[0]):
        return [*missing, "build-essential", "libxxhash-dev"]
    probe = [*compiler, *shlex.split(os.environ.get("CPPFLAGS", "")), "-E", "-"]
    if subprocess.run(
        probe, input=b"#include <xxhash.h>", capture_output=True, check=False
    ).returncode:
        missing.append("libxxhash-dev")
    return missing


class BuildWithAutotools(build_ext):
    def build_extension(self, ext: Extension) -> None:
        if missing := " ".join(missing_packages()):
            raise SystemExit(f"sm100emit cannot be built yet. Run: sudo apt-get install {missing}")
        build = Path(self.build_temp).resolve()
        build.mkdir(parents=True, exist_ok=True)
        if not (TOP / "configure").exists():
            subprocess.run(["autoreconf", "--install"], cwd=TOP, check=True)
        environment = {"CFLAGS": "-O2", **os.environ}
        subprocess.run([TOP / "configure", "--quiet"], cwd=build, env=environment, check=True)
        subprocess.run(["make", f"-j{len(os.sched_getaffinity(0))}"], cwd=build, check=True)

        package = Path(self.get_ext_fullpath(ext.name)).parent
        package.mkdir(parents=True, exist_ok=True)
        for file in [*(build / name for name in CARRIED), TOP / "include/sm100emit.h"]:
            shutil.copy(file, package)
        ext.library_dirs = [str(build / ".libs")]
        super().build_extension(ext)


native = Extension(
    "sm100emit._native",
    ["src/python/sm100emit/_native.c"],
    include_dirs=["include"],
    libraries=["sm100emit"],
    runtime_library_dirs=["$ORIGIN"],
    py_limited_api=True,
)
setup(
    version=version(),
    ext_modules=[native],
    cmdclass={"build_ext": BuildWithAutotools},
    options={"bdist_wheel": {"py_limited_api": "cp310"}, "build": {"build_base": "build/wheel"}},
)
