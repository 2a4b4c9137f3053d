#!/usr/bin/env python3
"""Adds the results of a sweep (`bench -o`) to timings.txt, whose format timings.h describes."""

import argparse
import json
import textwrap
from pathlib import Path

HEAD = "# Chained times on an H100 80GB HBM3, in microseconds. timings.h describes the format.\n"
SIZE_KEYS = ("kind", "M", "N", "K", "num_experts", "transpose_a", "transpose_b")
PROBLEM_KEYS = (*SIZE_KEYS, "epilogue", "gate_up_layout", "use_bias", "use_residual", "scaling")
WEIGHT_ONLY_KEYS = ("weight_only", "b_type", "shuffled_codes", "weights_constant")
SLOWEST_KEPT = 4  # times the best

Timings = dict[str, dict[str, float]]


def tiling_name(config: dict[str, str]) -> str:
    rows, columns, depth = config["block_tile_shape"].split("x")
    down, across, _ = map(int, config["cluster_shape"].split("x"))
    flags = ("ping_pong", "defer_stores", "elastic_tiles")
    name = "S" if config["swapAB"] == "true" else "U"
    name += f"{rows}x{columns}c{down}{across}"
    name += "".join(key[0] for key in flags if config[key] == "true")
    if config.get("weight_only") == "true":
        consumers = int(config["num_consumer"])
        marks = {
            "q": consumers == 4,
            "t": 32 * consumers == int(rows),
            "h": config["ctas_per_sm"] == "2",
        }
        name += f"k{depth}" + "".join(mark for mark, applies in marks.items() if applies)
    ways = int(config["num_split_k"])
    in_cluster = down * across * ways <= 8 and config.get("split_in_cluster") != "false"
    return name + ("" if ways == 1 else f"{'/' if in_cluster else '%'}{ways}")


def read_timings(path: Path) -> Timings:
    timings: Timings = {}
    for line in path.read_text().splitlines():
        if line.startswith(" "):
            pairs = (word.split("=") for word in line.split())
            timings[next(reversed(timings))].update((name, float(us)) for name, us in pairs)
        elif not line.startswith("#"):
            timings[line] = {}
    return timings


def read_results(path: Path) -> Timings:
    timings: Timings = {}
    for result in map(json.loads, path.read_text().splitlines()):
        if result.get("us"):
            config = result["config"]
            known = PROBLEM_KEYS + (WEIGHT_ONLY_KEYS if "weight_only" in config else ())
            keys = (key for key in known if config.get(key, "none") != "none")
            problem = " ".join(f"{key}={config[key]}" for key in keys)
            timings.setdefault(problem, {})[tiling_name(config)] = result["us"]["chained"]
    return timings


def problem_text(problem: str, times: dict[str, float]) -> str:
    limit = SLOWEST_KEPT * min(times.values())
    ranked = sorted(times.items(), key=lambda pair: pair[1])
    words = " ".join(f"{name}={float(f'{us:.4g}'):g}" for name, us in ranked if us <= limit)
    return f"{problem}\n{textwrap.indent(textwrap.fill(words, 98), '  ')}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timings", type=Path)
    parser.add_argument("results", type=Path, nargs="+")
    options = parser.parse_args()
    timings = read_timings(options.timings)
    for path in options.results:
        timings |= read_results(path)  # a problem's times are all from one run
    options.timings.write_text(HEAD + "".join(problem_text(*it) for it in timings.items()))


if __name__ == "__main__":
    main()
