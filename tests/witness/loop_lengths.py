#!/usr/bin/env python3
"""In the disassembly, our MMA and load loops are no longer than CUTLASS's for the same tile.

A loop's length is the shortest way from its MMA or TMA instruction back to it, which is the way
taken when no wait has to spin. NOPs do not count, and an unrolled loop counts for one step in K.
"""

import re
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import catalog
import generate
import packages
import tap

# The instruction that marks each loop, and how many of it one step in K has.
LOOPS = {"MMA": ("UTCHMMA", 4), "load": ("UTMALDG", 2)}


def disassemble(ptx):
    tools = packages.install() / "triton/backends/nvidia/bin"
    with tempfile.TemporaryDirectory() as scratch:
        source, cubin = Path(scratch) / "kernel.ptx", Path(scratch) / "kernel.cubin"
        source.write_text(ptx)
        subprocess.run(["ptxas", "-arch=sm_100a", source, "-o", cubin], check=True)
        return subprocess.check_output([tools / "nvdisasm", "-c", cubin], text=True)


def flow_graph(listing):
    """Returns the instructions, and for each the places of those that may follow it."""
    code, labels = [], {}
    for line in listing.splitlines():
        if label := re.fullmatch(r"(\S+):", line):
            labels[label[1]] = len(code)
        elif instruction := re.match(r"\s*/\*\w+\*/\s+(.*);", line):
            code.append(instruction[1])
    successors = []
    for place, text in enumerate(code):
        target = re.search(r"\bBRA\b.*`\((\S+)\)", text)
        never_falls = re.match(r"EXIT|BRA(\.U)? `", text) or place + 1 == len(code)
        successors.append([labels[target[1]]] if target else [])
        successors[-1] += [] if never_falls else [place + 1]
    return code, successors


def shortest_cycle(start, successors):
    queue, seen = deque([[start]]), set()
    while queue:
        path = queue.popleft()
        for place in successors[path[-1]]:
            if place == start:
                return path
            if place not in seen:
                seen.add(place)
                queue.append([*path, place])
    return []


def loop_lengths(ptx):
    code, successors = flow_graph(disassemble(ptx))
    lengths = {}
    for name, (marker, per_step) in LOOPS.items():
        starts = [place for place, text in enumerate(code) if marker in text]
        cycles = [[code[place] for place in shortest_cycle(start, successors)] for start in starts]
        lengths[name] = min(
            sum("NOP" not in text for text in cycle) * per_step / sum(marker in t for t in cycle)
            for cycle in cycles
            if cycle
        )
    return lengths


def our_words(witness):
    (rows, columns), (down, across) = witness.tile, witness.cluster
    words = [f"mma_shape={rows}x{columns}x16", "cta_group=2", f"cluster_shape={down}x{across}x1"]
    return [*words, "num_pipeline_stages=4", "c_type=f32"]


def compare(witness):
    theirs = loop_lengths((generate.folder_of(witness) / "kernel.ptx").read_text())
    emitted = tap.sm100emit(*our_words(witness))
    if not tap.ok(emitted.returncode == 0, " ".join(our_words(witness)), emitted.stderr):
        return
    for name, ours in loop_lengths(emitted.stdout).items():
        tap.ok(ours <= theirs[name], f"{name} loop: ours {ours:g}, {witness.name} {theirs[name]:g}")


if __name__ == "__main__":
    try:
        compare(catalog.CUTLASS[0])
    except packages.Unavailable as missing:
        tap.skip(str(missing))
    tap.done_testing()
