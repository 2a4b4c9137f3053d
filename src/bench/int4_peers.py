#!/usr/bin/env python3
"""Races int4 `linear` with vLLM's Marlin and Machete, on the int4 problems of bench's results.

It needs `pip install --no-deps vllm==0.24.0`, and prints JSON lines for report.py:

    int4_peers.py quantized.jsonl > quantized-peers.jsonl
"""

import argparse
import importlib.util
import json
import math
import runpy
from copy import deepcopy
from functools import partial
from pathlib import Path

import sm100emit
import torch
from torch import Tensor
from torch_peers import (
    MAX_CALLS,
    ROTATION_BYTES,
    Call,
    Record,
    race_all,
    random,
    read_problems,
    relative_error,
)

GROUP = 128
ATOMIC_BELOW = 2048  # the N under which vLLM may let Marlin add its slices atomically
BF16 = torch.bfloat16
Contenders = list[tuple[str, Call]]


def load_vllm() -> int:
    """Loads the kernels alone, and returns their name for int4 with a zero of 8."""
    spec = importlib.util.find_spec("vllm")
    if spec is None or spec.submodule_search_locations is None:
        raise SystemExit("vllm is not installed")
    folder = Path(next(iter(spec.submodule_search_locations)))
    torch.ops.load_library(folder / "_C_stable_libtorch.abi3.so")
    return int(runpy.run_path(str(folder / "scalar_type.py"))["scalar_types"].uint4b8.id)


def marlin(x: Tensor, words: Tensor, scales: Tensor, copies: int, int4: int) -> Contenders:
    (m, k), n = x.shape, words.shape[1]
    locks = torch.zeros(1024, dtype=torch.int32, device="cuda")
    tiled = torch.ops._C.gptq_marlin_repack(words.contiguous(), locks[:0], k, n, 4, False)
    turned = scales.reshape(-1, 8, 8).mT.reshape(-1, n)
    weights = [(tiled.clone(), turned.clone()) for _ in range(copies)]

    def call(atomic: bool, copy: int) -> object:
        operands = (x, None, weights[copy][0], None, weights[copy][1], *[None] * 5, locks)
        return torch.ops._C.marlin_gemm(*operands, int4, m, n, k, True, atomic, True, False)

    return [("Marlin", partial(call, atomic)) for atomic in {False, n < ATOMIC_BELOW}]


def machete(x: Tensor, words: Tensor, scales: Tensor, copies: int, int4: int) -> Contenders:
    tiled = torch.ops._C.machete_prepack_B(words, BF16, int4, BF16)
    weights = [(tiled.clone(), scales.clone()) for _ in range(copies)]

    def call(schedule: str | None, copy: int) -> object:
        codes, own = weights[copy]
        return torch.ops._C.machete_mm(x, codes, int4, None, own, None, GROUP, None, None, schedule)

    def suits(schedule: str) -> bool:
        tokens = int(schedule.split("_")[0].split("x")[1])
        return min(len(x), 256) <= 2 * tokens <= max(4 * len(x), 32)

    schedules = torch.ops._C.machete_supported_schedules(BF16, int4, BF16, *[None] * 4)
    return [("Machete", partial(call, it)) for it in (None, *filter(suits, schedules))]


def timed(record: Record, int4: int) -> Record:
    x = random(record["M"], record["K"])
    w = sm100emit.pack(random(record["N"], record["K"], scale=1 / 64), "int4", group_size=GROUP)
    copies = min(max(2, math.ceil(ROTATION_BYTES / w.nbytes)), MAX_CALLS)
    ours = [deepcopy(w) for _ in range(copies)]
    theirs = (x, w.as_stored().codes.view(torch.int32).T, w.scales.T.contiguous(), copies, int4)
    contenders: Contenders = [
        ("sm100emit", lambda copy: sm100emit.linear(x, ours[copy], weights_constant=True)),
        *marlin(*theirs),
        *machete(*theirs),
    ]
    want = x @ w.unpack().T
    for name, call in contenders:
        if not relative_error(torch.as_tensor(call(0)), want) < 0.02:
            raise ArithmeticError(f"{name} is wrong")

    best: dict[str, dict[str, float]] = {name: {} for name, _ in contenders}
    for setting, times in race_all(record, [call for _, call in contenders], copies).items():
        for (name, _), us in zip(contenders, times, strict=True):
            best[name][setting] = min(us, best[name].get(setting, us))
    own = best.pop("sm100emit")
    return record | {"group": f"{record['group']} in Python", "us": own, "peers": best}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", type=Path, nargs="+")
    problems, int4 = read_problems(parser.parse_args().results), load_vllm()
    with torch.cuda.stream(torch.cuda.Stream()):  # the default stream cannot capture
        for record in problems:
            if record["group"] == "int4":
                print(json.dumps(timed(record, int4)), flush=True)
                torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
