#!/usr/bin/env python3
"""Makes Markdown tables and an SVG plot from the JSON lines of bench and torch_peers.py.

    report.py *.jsonl --plot doc/performance.svg --update doc/performance.md

Without --update the tables go to standard output. A later result replaces an earlier one.
"""

import argparse
import json
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from html import escape
from pathlib import Path
from statistics import geometric_mean
from typing import Any, TypeVar

Record = dict[str, Any]
Key = TypeVar("Key")

BEGIN, END = "<!-- results: begin -->", "<!-- results: end -->"
PROBLEM_KEYS = ("group", "M", "N", "K", "batch", "routing")
SETTINGS = ("chained", "alone")
LOSS = 0.97
RANGES = ((64, "≤ 64"), (1023, "65 to 1023"), (math.inf, "≥ 1024"))
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def split(records: Iterable[Record], key: Callable[[Record], Key]) -> dict[Key, list[Record]]:
    parts = defaultdict(list)
    for record in records:
        parts[key(record)].append(record)
    return parts


def problem(record: Record) -> tuple[Any, ...]:
    return tuple(record[key] for key in PROBLEM_KEYS)


def merge(records: list[Record]) -> list[Record]:
    """Our results that stand, each with every peer that was timed on its problem."""
    ours = {(problem(r), r["variant"]): r for r in records if "variant" in r}
    others = split((r for r in records if "peers" in r and "variant" not in r), problem)
    for record in ours.values():
        for other in others.get(problem(record), []):
            record["peers"] = record.get("peers", {}) | other["peers"]
    return list(ours.values())


def case(record: Record) -> str:
    routing = "" if record["routing"] == "uniform" else record["routing"]
    return ", ".join(part for part in (record["group"], routing, record["variant"]) if part)


def shape(record: Record) -> str:
    batch = f"{record['batch']} of " if record["batch"] > 1 else ""
    return "{}{M}x{N}x{K}".format(batch, **record)


def speedup(record: Record, setting: str) -> float | None:
    """Over the best peer."""
    times = [us[setting] for us in record["peers"].values() if setting in us]
    return min(times) / record["us"][setting] if times and setting in record["us"] else None


def mean(values: Iterable[float | None]) -> str:
    known = [value for value in values if value]
    return f"{geometric_mean(known):.2f}" if known else ""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    top = ["| " + " | ".join(header) + " |", "|" + " --- |" * len(header)]
    return "\n".join(top + lines) if lines else ""


def summary_row(records: list[Record]) -> list[str]:
    speedups = {s: [speedup(r, s) for r in records] for s in SETTINGS}
    worst = min((x for values in speedups.values() for x in values if x), default=None)
    over_floor = (r["us"].get("chained", 0) / r["floor_us"] for r in records)
    return [str(len(records)), *map(mean, speedups.values()), mean([worst]), mean(over_floor)]


def summary(results: list[Record]) -> str:
    rows = []
    for name, records in split(results, case).items():
        peers = sorted({peer for record in records for peer in record["peers"]})
        by_range = split(records, lambda r: next(span for span in RANGES if r["M"] <= span[0]))
        rows += [
            [name, ", ".join(peers), label, *summary_row(part)]
            for (_, label), part in sorted(by_range.items())
        ]
    header = (
        "Case",
        "Against the best of",
        "M",
        "Shapes",
        "Speed-up, chained",
        "Speed-up, alone",
        "Worst",
    )
    return table((*header, "Time / floor"), rows)


def shape_row(record: Record) -> list[str]:
    us = record["us"].get("chained")
    times = [f"{us:.1f}", f"{record['flops'] / us / 1e6:.0f}"] if us else ["", ""]
    speedups = (mean([speedup(record, setting)]) for setting in SETTINGS)
    return [case(record), shape(record), f"{record['floor_us']:.1f}", *times, *speedups]


def is_loss(record: Record) -> bool:
    return any((speedup(record, setting) or 1) < LOSS for setting in SETTINGS)


def shapes(title: str, results: Iterable[Record]) -> str:
    header = ("Case", "MxNxK", "Floor, µs", "Chained, µs", "TFLOP/s", "Speed-up, chained", "Alone")
    rows = table(header, map(shape_row, results))
    return rows and f"<details>\n<summary>{title}</summary>\n\n{rows}\n\n</details>"


def figures(records: list[Record]) -> str:
    latest = {r["figure"]: f"{r['value']:.4g} {r['unit']}" for r in records if "figure" in r}
    return table(("Figure", "Measured"), latest.items())


def markdown(records: list[Record], results: list[Record], failed: list[Record]) -> str:
    devices = sorted({r["device"] for r in records if "device" in r})
    failures = table(
        ("Not timed", "MxNxK", "Why"), ([case(r), shape(r), r["error"]] for r in failed)
    )
    parts = [f"Measured on: {', '.join(devices)}.", summary(results), figures(records), failures]
    defaults = [r for r in results if not r["variant"]]
    parts += [
        shapes(f"Shapes below {LOSS} of their best peer, with defaults", filter(is_loss, defaults)),
        shapes("Whole layers", (r for r in defaults if r["group"] in ("moe", "mlp"))),
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def curves(results: list[Record], groups: list[str]) -> dict[str, dict[int, float]]:
    """Each case's chained speed-up at every M that several of its layers were timed at."""
    chosen = (r for r in results if r["group"] in groups and speedup(r, "chained"))
    lines = {
        name: {
            m: geometric_mean(speedup(r, "chained") or 1 for r in part)
            for m, part in sorted(split(records, lambda r: r["M"]).items())
            if len(part) > 1
        }
        for name, records in split(chosen, case).items()
    }
    return {name: points for name, points in lines.items() if points}


def plot(lines: dict[str, dict[int, float]]) -> str:
    left, right, top, bottom = 56, 690, 40, 330
    sizes = sorted({m for points in lines.values() for m in points})
    values = [1.0, *(value for points in lines.values() for value in points.values())]
    low, high = math.floor(min(values) * 10 - 0.5), math.ceil(max(values) * 10 + 0.5)

    def x(m: int) -> float:
        return round(left + (right - left) * math.log2(m) / max(1, math.log2(sizes[-1])), 1)

    def y(value: float) -> float:
        return round(bottom - (bottom - top) * (10 * value - low) / (high - low), 1)

    def text(at_x: float, at_y: float, words: str, anchor: str, fill: str = "#222") -> str:
        place = f'x="{at_x}" y="{at_y}" text-anchor="{anchor}"'
        return f'<text {place} fill="{fill}">{escape(words)}</text>'

    svg = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 380"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="720" height="380" fill="white"/>',
        text(left, 22, "Speed-up over the best peer, chained (geometric mean of layers)", "start"),
        text((left + right) / 2, bottom + 40, "M (rows)", "middle"),
        *(text(x(m), bottom + 20, str(m), "middle") for m in sizes),
    ]
    for tenths in range(low, high + 1):
        level, stroke = y(tenths / 10), "#222" if tenths == 10 else "#ddd"
        svg.append(f'<path d="M{left} {level}H{right}" stroke="{stroke}"/>')
        svg.append(text(left - 8, level + 4, f"{tenths / 10:.1f}", "end"))
    for i, (name, points) in enumerate(lines.items()):
        colour = COLOURS[i % len(COLOURS)]
        places = [(x(m), y(value)) for m, value in points.items()]
        path = " ".join(f"{px},{py}" for px, py in places)
        svg.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        svg += [f'<circle cx="{px}" cy="{py}" r="3" fill="{colour}"/>' for px, py in places]
        svg.append(text(right, top + 16 * (i + 1), name, "end", colour))
    return "\n".join([*svg, "</svg>\n"])


def update(page: Path, tables: str) -> None:
    before, _, rest = page.read_text(encoding="utf-8").partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise ValueError(f"{page} lacks the lines {BEGIN} and {END}")
    page.write_text(f"{before}{BEGIN}\n{tables}{END}{after}", encoding="utf-8")


def write_report(options: argparse.Namespace) -> None:
    lines = (line for path in options.results for line in path.read_text().splitlines())
    records = [json.loads(line) for line in lines]
    ours = merge(records)
    results = [r for r in ours if "error" not in r]
    tables = markdown(records, results, [r for r in ours if "error" in r])
    if options.plot:
        options.plot.write_text(plot(curves(results, options.groups.split(","))))
    if options.update:
        update(options.update, tables)
    else:
        print(tables, end="")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--update", type=Path, metavar="PAGE", help=f"replace {BEGIN} to {END}")
    parser.add_argument("--plot", type=Path, metavar="SVG")
    parser.add_argument("--groups", default="bf16,swiglu", help="to plot (default: %(default)s)")
    try:
        write_report(parser.parse_args())
    except (OSError, ValueError) as error:
        sys.exit(f"report.py: {error}")


if __name__ == "__main__":
    main()
