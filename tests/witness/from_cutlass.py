"""Compiles a CUTLASS witness without a GPU, and describes its launch."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import packages

SOURCE = packages.HERE / "cutlass_gemm.cu"
MACROS = ["TILE_M", "TILE_N", "CLUSTER_M", "CLUSTER_N", "SIZE_M", "SIZE_N", "SIZE_K", "MN_MAJOR"]


def generate(witness, folder):
    if not shutil.which("nvcc"):
        raise packages.Unavailable("CUTLASS needs nvcc")
    values = [*witness.tile, *witness.cluster, *witness.shape, int(witness.mn_major)]
    command = ["nvcc", "-std=c++17", "-w", "-DNDEBUG", "--expt-relaxed-constexpr", "--keep"]
    command += ["-gencode=arch=compute_100a,code=compute_100a", "-o", "describe", SOURCE]
    command += [f"-D{name}={value}" for name, value in zip(MACROS, values, strict=True)]
    command += ["-I", packages.install() / "cutlass_library/source/include"]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        subprocess.run(command, cwd=scratch, check=True)
        (folder / "launch").write_bytes(subprocess.check_output(scratch / "describe", cwd=folder))
        shutil.copy(scratch / f"{SOURCE.stem}.ptx", folder / "kernel.ptx")
