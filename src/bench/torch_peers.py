#!/usr/bin/env python3
"""Times the peers that only PyTorch has, by the method of `sm100emit bench`.

The problems are those of bench's JSON results, and the output is JSON lines for report.py:

    torch_peers.py --results standard.jsonl swiglu cold > peers.jsonl
"""

import argparse
import json
import math
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

Record = dict[str, Any]
Call = Callable[[int], object]  # makes one call, on the given copy of the weights

ROTATION_BYTES = 256 << 20
TURN_US = 1200
MIN_CALLS, MAX_CALLS = 3, 256
ROUNDS = 7
PROBLEM_KEYS = ("group", "M", "N", "K", "batch", "routing")


class Tile(NamedTuple):
    m: int
    n: int
    k: int
    warps: int
    stages: int


SWIGLU_TILES = (
    Tile(16, 32, 256, 4, 4),
    Tile(16, 64, 128, 4, 5),
    Tile(64, 32, 128, 4, 5),
    Tile(64, 64, 128, 4, 4),
    Tile(128, 32, 128, 4, 4),
    Tile(128, 64, 64, 4, 3),
    Tile(128, 64, 64, 8, 6),
    Tile(128, 128, 64, 8, 4),
)


@triton.jit(do_not_specialize=["rows"])  # type: ignore[untyped-decorator]
def swiglu_kernel(  # type: ignore[no-untyped-def]
    x, w, out, rows, width, depth, bm: tl.constexpr, bn: tl.constexpr, bk: tl.constexpr
):
    # Bands of 8 row tiles keep the tiles that run together close in L2.
    band_tiles = 8 * tl.cdiv(width, bn)
    first = tl.program_id(0) // band_tiles * 8
    height = tl.minimum(tl.cdiv(rows, bm) - first, 8)
    within = tl.program_id(0) % band_tiles
    m0 = (first + within % height) * bm
    n0 = within // height * bn
    gate = tl.zeros((bm, bn), tl.float32)
    up = tl.zeros((bm, bn), tl.float32)
    for k0 in range(0, depth, bk):
        a = x.load([m0, k0])
        gate = tl.dot(a, w.load([n0, k0]).T, gate)
        up = tl.dot(a, w.load([width + n0, k0]).T, up)
    m = m0 + tl.arange(0, bm)[:, None]
    n = n0 + tl.arange(0, bn)[None, :]
    result = (gate * tl.sigmoid(gate) * up).to(tl.bfloat16)
    tl.store(out + m * width + n, result, mask=(m < rows) & (n < width))


def swiglu(tile: Tile, x: torch.Tensor, w: torch.Tensor, out: torch.Tensor) -> None:
    rows, width = out.shape
    swiglu_kernel[(math.ceil(rows / tile.m) * math.ceil(width / tile.n),)](
        TensorDescriptor.from_tensor(x, [tile.m, tile.k]),
        TensorDescriptor.from_tensor(w, [tile.n, tile.k]),
        out,
        rows,
        width,
        x.shape[1],
        tile.m,
        tile.n,
        tile.k,
        num_warps=tile.warps,
        num_stages=tile.stages,
    )


def random(*shape: int, dtype: torch.dtype = torch.bfloat16, scale: float = 1) -> torch.Tensor:
    return (torch.randn(shape, device="cuda", dtype=torch.bfloat16) * scale).to(dtype)


def weight_copies(record: Record, *shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    """Enough copies that the calls of one turn read ROTATION_BYTES or more."""
    copies = max(2, math.ceil(ROTATION_BYTES / record["weight_bytes"]))
    return random(copies, *shape, dtype=dtype, scale=1 / 64 if dtype == torch.bfloat16 else 1)


def capture(call: Call, calls: int, copies: int, between: Callable[[], object]) -> Any:
    call(0)  # compiling and allocating stay out of the graph
    between()
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    try:
        for i in range(calls):
            call(i % copies)
            between()
    finally:
        graph.capture_end()
    return graph


def race_all(record: Record, contenders: list[Call], copies: int) -> dict[str, list[float]]:
    """Each contender's median microseconds a call, in each setting."""
    calls = min(MAX_CALLS, max(MIN_CALLS, round(TURN_US / (1.3 * record["floor_us"] + 2))))
    calls = math.ceil(calls / copies) * copies
    tiny = torch.zeros(1, device="cuda")
    settings: dict[str, Callable[[], object]] = {"chained": lambda: None, "alone": tiny.zero_}
    times = {}
    for setting, between in settings.items():
        graphs = [capture(call, calls, copies, between) for call in contenders]
        turns: list[list[tuple[Any, Any]]] = [[] for _ in graphs]
        for lap in range(1 + ROUNDS):
            for place in range(len(graphs)):
                i = (lap + place) % len(graphs)
                start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
                start.record()
                graphs[i].replay()
                end.record()
                turns[i].append((start, end))
        torch.cuda.synchronize()
        medians = [statistics.median(a.elapsed_time(b) for a, b in own[1:]) for own in turns]
        times[setting] = [round(1e3 * it / calls, 3) for it in medians]
    return times


def race(record: Record, contenders: list[Call], copies: int) -> dict[str, float]:
    return {setting: min(us) for setting, us in race_all(record, contenders, copies).items()}


def relative_error(got: torch.Tensor, want: torch.Tensor) -> float:
    return float((got.double() - want.double()).norm() / want.double().norm())


def time_swiglu(record: Record) -> Record:
    m, n, k = record["M"], record["N"], record["K"]
    x, w, out = random(m, k), weight_copies(record, n, k), random(m, n // 2)
    gate, up = (x @ w[0].T).float().chunk(2, dim=1)
    want = torch.nn.functional.silu(gate) * up
    tiles = [t for t in SWIGLU_TILES if min(m, 256) <= 4 * t.m <= max(8 * m, 64)]
    for tile in tiles:
        swiglu(tile, x, w[0], out.zero_())
        if not relative_error(out, want) < 0.02:
            raise ArithmeticError(f"the Triton kernel is wrong with {tile}")

    def call(tile: Tile, copy: int) -> None:
        swiglu(tile, x, w[copy], out)

    return {"peers": {"Triton": race(record, [partial(call, tile) for tile in tiles], len(w))}}


def scaled_mm(a: torch.Tensor, w: torch.Tensor, scaling: str, *, fast: bool = False) -> Any:
    shapes = ((len(a), 1), (1, len(w))) if scaling == "row" else ((), ())
    return torch._scaled_mm(
        a, w.T, ones(shapes[0]), ones(shapes[1]), out_dtype=torch.bfloat16, use_fast_accum=fast
    )


@cache
def ones(shape: tuple[int, ...]) -> torch.Tensor:
    return torch.ones(shape, device="cuda")


def time_scaled_mm(record: Record) -> Record:
    a = random(record["M"], record["K"], dtype=torch.float8_e4m3fn)
    w = weight_copies(record, record["N"], record["K"], dtype=torch.float8_e4m3fn)
    scaling, fast = record["config"]["scaling"], record["config"].get("fast_accum") == "true"
    times = race(record, [lambda copy: scaled_mm(a, w[copy], scaling, fast=fast)], len(w))
    return {"peers": {"torch._scaled_mm": times}}


def route(tokens: int, experts: int, top_k: int, routing: str) -> torch.Tensor:
    odds = torch.ones(tokens, experts, device="cuda")
    if routing == "skewed":  # a tenth of the experts draw four fifths of the picks
        hot = math.ceil(experts / 10)
        odds[:, :hot] = 4 * (experts - hot) / hot
    return torch.multinomial(odds, top_k)


def moe_layer(
    x: torch.Tensor, w13: torch.Tensor, w2: torch.Tensor, ids: torch.Tensor, gates: torch.Tensor
) -> torch.Tensor:
    tokens, top_k = ids.shape
    sorted_ids, order = ids.flatten().sort()
    ends = torch.searchsorted(sorted_ids, every_expert(len(w13)), right=True, out_int32=True)
    gate, up = torch._grouped_mm(x[order // top_k], w13.mT, offs=ends).chunk(2, dim=1)
    down = torch._grouped_mm(torch.nn.functional.silu(gate) * up, w2.mT, offs=ends)
    unsorted = torch.empty_like(down).index_copy_(0, order, down)
    return (unsorted.view(tokens, top_k, -1) * gates[:, :, None]).sum(dim=1)


@cache
def every_expert(experts: int) -> torch.Tensor:
    return torch.arange(experts, device="cuda")


def time_moe(record: Record) -> Record:
    tokens, inner, hidden = record["M"], record["N"], record["K"]
    experts, top_k = int(record["config"]["num_experts"]), int(record["config"]["top_k"])
    x, gates = random(tokens, hidden), random(tokens, top_k)
    w13 = weight_copies(record, experts, 2 * inner, hidden)
    w2 = weight_copies(record, experts, hidden, inner)
    ids = route(tokens, experts, top_k, record["routing"])
    times = race(record, [lambda copy: moe_layer(x, w13[copy], w2[copy], ids, gates)], len(w13))
    return {"peers": {"torch._grouped_mm layer": times}}


def first_result(tile: Tile) -> float:
    """Seconds for one small call, which compiles the kernel unless Triton's cache has it."""
    x, w, out = random(256, 1024), random(2048, 1024), random(256, 1024)
    torch.cuda.synchronize()
    start = time.perf_counter()
    swiglu(tile, x, w, out)
    torch.cuda.synchronize()
    return time.perf_counter() - start


def compile_ahead() -> None:
    """Fills the cache from several processes, which must start before this one touches CUDA."""
    with ProcessPoolExecutor(len(SWIGLU_TILES), multiprocessing.get_context("fork")) as pool:
        for tile in SWIGLU_TILES:
            pool.submit(first_result, tile)  # a failure comes again, and is reported, when timing


def cold_start() -> Iterator[Record]:
    """A kernel that Triton has not seen, up to its first result, once Triton itself is warm."""
    seconds = [first_result(tile._replace(stages=2)) for tile in SWIGLU_TILES[3:]]
    value = 1e3 * statistics.median(seconds[1:])
    yield {"figure": "Triton, new kernel to first result", "value": value, "unit": "ms"}


def fp8_error() -> Iterator[Record]:
    """The error of a long sum of positive terms, where truncation shows through bf16 output."""
    a, w = (random(n, 16384).abs().to(torch.float8_e4m3fn) for n in (128, 1024))
    want = a.double() @ w.double().T

    def figure(name: str, got: torch.Tensor) -> Record:
        value = 100 * relative_error(got, want)
        return {"figure": f"{name}, RMS error at K=16384", "value": value, "unit": "%"}

    yield figure("Exact sums rounded to bf16", want.bfloat16())
    for scaling in ("tensor", "row"):
        yield figure(f"torch._scaled_mm per {scaling}", scaled_mm(a, w, scaling))
    yield figure("torch._scaled_mm, fast accumulation", scaled_mm(a, w, "tensor", fast=True))
    import sm100emit  # only this job needs the binding

    yield figure("sm100emit per row", sm100emit.scaled_mm(a, w, ones((len(a),)), ones((len(w),))))


def job_of(record: Record) -> str:
    config = record["config"]
    if config.get("kind", "gemm") != "gemm":
        return str(config["kind"])
    features = (config.get(key, "none") for key in ("scaling", "epilogue"))
    return "+".join(feature for feature in features if feature != "none")


TIMERS = {"swiglu": time_swiglu, "tensor": time_scaled_mm, "row": time_scaled_mm, "moe": time_moe}
FIGURES = {"cold": cold_start, "error": fp8_error}


def read_problems(paths: list[Path]) -> list[Record]:
    records = (json.loads(line) for path in paths for line in path.read_text().splitlines())
    problems = {tuple(r[key] for key in PROBLEM_KEYS): r for r in records if "floor_us" in r}
    return list(problems.values())


def timed(job: str, record: Record) -> Iterator[Record]:
    yield {key: record[key] for key in PROBLEM_KEYS} | TIMERS[job](record)


def report(name: str, results: Iterator[Record]) -> bool:
    """Prints results as they come. A failure is reported, and the other jobs go on."""
    try:
        for result in results:
            print(json.dumps(result), flush=True)
    except Exception as error:  # PyTorch and Triton raise many kinds
        print(f"{name}: {type(error).__name__}: {error}", file=sys.stderr)
        return False
    return True


def run(jobs: list[str], problems: list[Record]) -> bool:
    outcomes = []
    for job in jobs:
        if job in FIGURES:
            outcomes.append(report(job, FIGURES[job]()))
        for record in (r for r in problems if job_of(r) == job):
            outcomes.append(report("{} {M}x{N}x{K}".format(job, **record), timed(job, record)))
            torch.cuda.empty_cache()  # the pools of finished graphs
    return all(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="+", choices=[*TIMERS, *FIGURES])
    parser.add_argument("--results", type=Path, action="append", default=[], metavar="FILE")
    options = parser.parse_args()
    problems = read_problems(options.results)
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TRITON_CACHE_DIR"] = empty
        if "swiglu" in options.jobs:
            compile_ahead()
        with torch.cuda.stream(torch.cuda.Stream()):  # the default stream cannot capture
            return 0 if run(options.jobs, problems) else 1


if __name__ == "__main__":
    sys.exit(main())
