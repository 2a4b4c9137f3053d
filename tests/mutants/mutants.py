#!/usr/bin/env python3
"""Breaks our own kernels, one instruction at a time. `check` must fail for each mutant.

Words on the command line choose kernels by name.
"""

import re
import sys
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import tap
from harmless import HARMLESS
from mutations import mutants_of

# Asynchronous work completes late, at once, and at random.
SEEDS = (1, 2, 3)

# A name, shapes, and a config. The first shape wraps the ring within a tile, and gives CTAs
# several tiles. A second has so short a K that the producer runs whole tiles ahead. In a layer,
# a pattern picks the mutants of its own parts, by their entry and place.
SM90 = "target=sm_90a num_pipeline_stages=3"
SM100 = "target=sm_100a num_pipeline_stages=3"
KERNELS = [
    (
        "sm80",
        "256x320x256",
        "target=sm_80 num_pipeline_stages=3 mma_shape=16x8x16 block_tile_shape=64x64x64",
    ),
    (
        "sm90 unaligned",
        "256x80x250",
        f"{SM90} mma_shape=64x16x16 block_tile_shape=64x16x64 cluster_shape=1x1x1 alignment=4",
    ),
    (
        "sm90 multicast",
        "512x416x256 512x800x64",
        f"{SM90} mma_shape=64x32x16 block_tile_shape=128x32x64 cluster_shape=2x1x1 store_path=tma",
    ),
    (
        "sm90 elastic",
        "150x640x256 200x640x64",
        f"{SM90} kind=grouped num_experts=4 mma_shape=64x32x16 block_tile_shape=64x32x64"
        " cluster_shape=2x1x1 swapAB=true elastic_tiles=true N=640",
    ),
    (
        "sm90 ping-pong",
        "256x256x256 256x512x64",
        f"{SM90} mma_shape=64x32x16 cluster_shape=1x1x1 ping_pong=true",
    ),
    (
        "sm90 deferred stores",
        "128x768x512 512x768x64",
        f"{SM90} mma_shape=64x64x16 block_tile_shape=64x64x64 cluster_shape=1x1x1"
        " defer_stores=true output_tile_shape=64x32 use_residual=true N=768",
    ),
    (
        "sm90 block scales",
        "256x192x640 256x512x128",
        f"{SM90} mma_shape=64x32x32 block_tile_shape=64x32x128 cluster_shape=1x1x1"
        " scaling=block128 store_path=register",
    ),
    (
        "sm90 narrow weights",
        "16x128x2048 16x256x256",
        "target=sm_90a scaling=group M=16 swapAB=true block_tile_shape=64x16x128 num_consumer=2"
        " num_pipeline_stages=6 num_split_k=1 cluster_shape=1x1x1 max_sms=1",
    ),
    (
        "sm90 norm in the loads",
        "9x128x1024",
        "target=sm_90a kind=mlp M=9 N=128 K=1024 use_norm=true norm_in_loads=true max_sms=1"
        " mma_shape=64x16x16 block_tile_shape=64x16x64 swapAB=true num_pipeline_stages=12"
        " gate_up_layout=halves",
        "warps load the tokens",
    ),
    (
        "sm90 experts",
        "12x16x1040",
        "target=sm_90a kind=moe M=100 num_experts=3 top_k=2 use_norm=true scaling=row max_sms=1",
        "^sm90_(sort|moe_(gather|quantize|combine))",
    ),
    (
        "sm90 split-K in a cluster",
        "64x256x640",
        f"{SM90} mma_shape=64x256x16 block_tile_shape=64x256x64 cluster_shape=1x1x1"
        " num_split_k=2 output_tile_shape=64x16",
    ),
    (
        "sm90 split-K through workspace",
        "64x32x2304 128x64x576",
        f"{SM90} mma_shape=64x16x16 block_tile_shape=64x16x64 cluster_shape=1x1x1 num_split_k=9"
        " pdl_level=1 store_path=register",
    ),
    (
        "sm100 single",
        "384x256x256 384x384x64",
        f"{SM100} mma_shape=128x16x16 cta_group=1 cluster_shape=1x1x1 num_clc_pipeline_stages=2",
    ),
    (
        "sm100 pair",
        "512x320x256 512x512x64",
        f"{SM100} mma_shape=256x32x16 cta_group=2 cluster_shape=2x2x1 num_clc_pipeline_stages=2",
    ),
    (
        "sm100 split-K in a cluster",
        "128x256x640",
        f"{SM100} mma_shape=128x256x16 cta_group=1 cluster_shape=1x1x1 num_split_k=2"
        " output_tile_shape=128x16",
    ),
    (
        "sm100 single, block scales",
        "256x384x512",
        f"{SM100} mma_shape=128x32x32 cta_group=1 cluster_shape=1x1x1 num_clc_pipeline_stages=2"
        " a_type=e4m3 b_type=e4m3 scaling=mxfp8",
    ),
    (
        "sm100 single, narrow weights",
        "16x256x1536 16x512x128",
        "target=sm_100a scaling=group M=16 num_pipeline_stages=3 num_split_k=1 max_sms=1"
        " num_clc_pipeline_stages=0",
        "Widen|MMA warp",
    ),
    (
        "sm100 pair, unaligned",
        "256x32x506",
        f"{SM100} mma_shape=256x32x16 cta_group=2 cluster_shape=2x1x1 num_clc_pipeline_stages=0"
        " alignment=4 store_path=register",
    ),
]


def first_failure(words, shapes, ptx):
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
        file.write(ptx)
        file.flush()
        words = ["check", *words, "--device", "sim", "--inputs", "integers", "--ptx", file.name]
        for shape, seed in product(shapes.split(), SEEDS):
            check = tap.sm100emit(*words, "--shape", shape, "--seed", seed)
            if check.returncode:
                return check
    return None


def excuses_for(name, mutant):
    return {
        (change, place)
        for change, place in HARMLESS
        if re.fullmatch(change, mutant.change) and re.search(place, f"{name} | {mutant.place}")
    }


def test_kernel(name, shapes, config, focus=""):
    """Returns the entries of HARMLESS that it needed."""
    words = config.split()
    ptx = tap.sm100emit(*words).stdout
    failure = first_failure(words, shapes, ptx)
    if not tap.ok(
        not failure, f"{name} passes unbroken", failure and failure.stdout + failure.stderr
    ):
        return set()
    tally, problems, needed = Counter(caught=0), [], set()
    for mutant in mutants_of(ptx):
        if not re.search(focus, f"{mutant.entry} {mutant.place}"):
            continue
        # Time goes to the mutants that pass, so those that are known to get one shape.
        excuses = excuses_for(name, mutant)
        failure = first_failure(words, shapes.split()[0] if excuses else shapes, mutant.ptx)
        label = f"line {mutant.line}, {mutant.change}: {mutant.place}"
        if not failure and excuses:
            tally["harmless"] += 1
            needed |= excuses
        elif not failure:
            problems.append(f"survives: {label}")
        elif failure.returncode != 1 or "did not compile" in failure.stderr:
            problems.append(f"does not run: {label}\n{failure.stdout}{failure.stderr}")
        else:
            tally["caught"] += 1
    advice = f"Remove what is not needed, or say in harmless.py why it stays. The kernel: {config}"
    summary = f"{name}: " + ", ".join(f"{count} {fate}" for fate, count in tally.items())
    tap.ok(tally["caught"] > 0 and not problems, summary, "\n".join([*problems, advice]))
    return needed


def main(names):
    chosen = [it for it in KERNELS if not names or any(name in it[0] for name in names)]
    needed = set().union(*(test_kernel(*kernel) for kernel in chosen))
    if not names:
        stale = [str(entry) for entry in HARMLESS if entry not in needed]
        tap.ok(not stale, "every entry of harmless.py excuses some mutant", "\n".join(stale))
    tap.done_testing()


if __name__ == "__main__":
    main(sys.argv[1:])
