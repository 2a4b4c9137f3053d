#!/usr/bin/env python3
"""Breaks our own kernels, one instruction at a time. `check` must fail for each mutant.

Words on the command line choose kernels by name.
"""

import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import tap
from harmless import HARMLESS
from mutations import mutants_of

# Asynchronous work completes late, at once, and at random.
SEEDS = (1, 2, 3)

# A name, a shape, and a config. The shapes make every ring wrap and give CTAs several tiles.
SM90 = "target=sm_90a num_pipeline_stages=3"
KERNELS = [
    (
        "sm90 multicast",
        "512x416x256",
        f"{SM90} mma_shape=64x32x16 block_tile_shape=128x32x64 cluster_shape=2x1x1 store_path=tma",
    ),
    (
        "sm90 split-K in a cluster",
        "64x256x640",
        f"{SM90} mma_shape=64x256x16 block_tile_shape=64x256x64 cluster_shape=1x1x1"
        " num_split_k=2 output_tile_shape=64x16",
    ),
    (
        "sm90 split-K through workspace",
        "64x32x2304",
        f"{SM90} mma_shape=64x16x16 block_tile_shape=64x16x64 cluster_shape=1x1x1 num_split_k=9"
        " pdl_level=1 store_path=register",
    ),
]


def check(words, ptx, seed):
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
        file.write(ptx)
        file.flush()
        options = ["--device", "sim", "--inputs", "integers", "--ptx", file.name, "--seed", seed]
        return tap.sm100emit("check", *words, *options)


def first_failure(words, ptx):
    runs = (check(words, ptx, seed) for seed in SEEDS)
    return next((run for run in runs if run.returncode), None)


def is_harmless(name, mutant):
    return any(
        re.fullmatch(change, mutant.change) and re.search(place, f"{name} | {mutant.place}")
        for change, place in HARMLESS
    )


def test_kernel(name, shape, config):
    words = [*config.split(), "--shape", shape]
    ptx = tap.sm100emit(*config.split()).stdout
    failure = first_failure(words, ptx)
    if not tap.ok(
        not failure, f"{name} passes unbroken", failure and failure.stdout + failure.stderr
    ):
        return
    caught, harmless, problems = 0, 0, []
    for mutant in mutants_of(ptx):
        failure = first_failure(words, mutant.ptx)
        label = f"line {mutant.line}, {mutant.change}: {mutant.place}"
        if not failure and is_harmless(name, mutant):
            harmless += 1
        elif not failure:
            problems.append(f"survives: {label}")
        elif failure.returncode != 1 or "did not compile" in failure.stderr:
            problems.append(f"does not run: {label}\n{failure.stdout}{failure.stderr}")
        else:
            caught += 1
    advice = f"Remove what is not needed, or say in harmless.py why it stays. The kernel: {config}"
    summary = f"{name}: {caught} mutants are caught and {harmless} are harmless"
    tap.ok(caught > 0 and not problems, summary, "\n".join([*problems, advice]))


if __name__ == "__main__":
    for kernel in KERNELS:
        if not sys.argv[1:] or any(word in kernel[0] for word in sys.argv[1:]):
            test_kernel(*kernel)
    tap.done_testing()
