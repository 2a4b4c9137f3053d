#!/usr/bin/env python3
"""Races the Python ops with F.linear and torch._scaled_mm on the problems of bench's results.

It prints those results again, with these times and peers, as JSON lines for report.py:

    any_shape.py drawn.jsonl > drawn-torch.jsonl
"""

import argparse
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import sm100emit
import torch
from torch.nn import functional as F
from torch_peers import (
    MAX_CALLS,
    ROTATION_BYTES,
    TURN_US,
    Call,
    Record,
    capture,
    ones,
    race_all,
    random,
    read_problems,
    weight_copies,
)

FP8_ALIGNMENT = 16  # of torch._scaled_mm's N and K
BF16 = torch.bfloat16


def as_fp8(record: Record) -> Record:
    n, k = (-(-record[key] // FP8_ALIGNMENT) * FP8_ALIGNMENT for key in "NK")
    halved = {"weight_bytes": n * k, "floor_us": record["floor_us"] / 2}
    return record | halved | {"group": record["group"] + ", FP8", "N": n, "K": k, "fp8": True}


def contenders(record: Record) -> tuple[list[Call], int]:
    """Ours and the peer, and how many copies of the weights they take turns on."""
    m, n, k = record["M"], record["N"], record["K"]
    most_copies = min(MAX_CALLS, TURN_US / record["floor_us"])
    sized = {"weight_bytes": max(record["weight_bytes"], ROTATION_BYTES / most_copies)}
    if record.get("fp8"):
        x = random(m, k, dtype=torch.float8_e4m3fn)
        w = weight_copies(sized, n, k, dtype=torch.float8_e4m3fn)
        return [
            lambda i: sm100emit.scaled_mm(x, w[i], ones((m, 1)), ones((n,))),
            lambda i: torch._scaled_mm(x, w[i].T, ones((m, 1)), ones((1, n)), out_dtype=BF16),
        ], len(w)
    config = record["config"]
    x = random(k, m).T if config.get("transpose_a") == "true" else random(m, k)
    w = (
        weight_copies(sized, n, k)
        if config.get("transpose_b") != "false"
        else weight_copies(sized, k, n).mT
    )
    return [lambda i: sm100emit.linear(x, w[i]), lambda i: F.linear(x, w[i])], len(w)


def compile_ahead(record: Record) -> None:
    """Leaves our kernels in the driver's cache."""
    with torch.cuda.stream(torch.cuda.Stream()):
        capture(contenders(record)[0][0], 1, 1, lambda: None)
    torch.cuda.empty_cache()


def timed(record: Record) -> Record:
    times = race_all(record, *contenders(record))
    ours, theirs = ({setting: us[i] for setting, us in times.items()} for i in range(2))
    peer = "torch._scaled_mm" if record.get("fp8") else "F.linear"
    return record | {"group": f"{record['group']} in Python", "us": ours, "peers": {peer: theirs}}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", type=Path, nargs="+")
    problems = read_problems(parser.parse_args().results)
    problems += map(as_fp8, list(problems))
    with ProcessPoolExecutor(os.cpu_count(), multiprocessing.get_context("fork")) as pool:
        list(pool.map(compile_ahead, problems))
    with torch.cuda.stream(torch.cuda.Stream()):  # the default stream cannot capture
        for record in problems:
            print(json.dumps(timed(record)), flush=True)
            torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
