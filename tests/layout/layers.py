#!/usr/bin/env python3
"""The rules of doc/architecture.md that keep the library easy to change."""

import graphlib
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import tap

# Each column lists its layers from the bottom up. Folders that share a line do not see each other.
GROUND = ["src/base", "src/config", "src/plan/spec"]
COLUMNS = [
    [
        "src/plan/builder",
        "src/plan/gemm",
        "src/plan/sm80 src/plan/sm90 src/plan/sm100",
        "src/plan/select",
        "src/plan/layers",
        "src/plan",
    ],
    [
        "emit/ptx",
        "emit/rowwise emit/cta",
        "emit/moe emit/scheduler",
        "emit/load",
        "emit/epilogue emit/widen",
        "emit/gemm",
        "emit/sm80 emit/sm90 emit/sm100",
        "emit",
    ],
]
TOP = ["src/runtime", "src/api"]
# The tables of families, which alone may name one outside its own folders.
FAMILY_TABLES = r"src/config/|spec/(target|mma)\.c|spec/gemm\.h|select/choose\.c|emit/emit\.c"
ENUMS = "SCALING|TYPE|KIND|EPILOGUE|FIELD|FAMILY|TARGET|KERNEL"


def code_of(path):
    """Without its comments and strings, but with its includes."""
    text = (tap.top_srcdir / path).read_text()
    return re.sub(r'(#include "[^"]*")|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', r"\1", text, flags=re.DOTALL)


def sources(*folders):
    found = (p for f in folders for p in (tap.top_srcdir / f).rglob("*.[ch]"))
    return {str(name := p.relative_to(tap.top_srcdir)): code_of(name) for p in found}


def folder_of(path):
    return path.rpartition("/")[0]


def visible_folders():
    sees = {}
    for stack in [GROUND + column for column in COLUMNS] + [GROUND + sum(COLUMNS, []) + TOP]:
        for i, layer in enumerate(stack):
            for folder in layer.split():
                sees.setdefault(folder, {folder, *" ".join(stack[:i]).split()})
    return sees


def symbols(path):
    source = Path(path)
    built = tap.top_builddir / source.parent / ".libs" / f"{source.stem}.o"
    lines = subprocess.run(["nm", "-g", built], capture_output=True, text=True, check=True).stdout
    return [line.split()[-2:] for line in lines.splitlines()]


def expect_none(name, faults):
    faults = sorted(set(faults))
    tap.ok(not faults, name, "\n".join(faults))


library = sources("emit", "src/base", "src/config", "src/plan", "src/runtime", "src/api")
host = sources("src/check", "src/bench", "src/cli", "src/python")
tables = {path: symbols(path) for path in library if path.endswith(".c")}
home = {name: path for path, table in tables.items() for kind, name in table if kind != "U"}
calls = {
    path: {home[name] for kind, name in table if kind == "U" and name in home}
    for path, table in tables.items()
}

sees = visible_folders()
expect_none(
    "a folder includes and calls only the layers below it",
    (
        f"{path} -> {used}"
        for path, code in library.items()
        for used in {*re.findall(r'#include "(.*)"', code), *calls.get(path, ())}
        if folder_of(used) not in sees.get(folder_of(path), ())
    ),
)

try:
    graphlib.TopologicalSorter(calls).prepare()
    cycle = []
except graphlib.CycleError as error:
    cycle = [" <- ".join(error.args[1])]
expect_none("no files call each other in a cycle", cycle)

expect_none(
    "a header declares its own file's functions",
    (
        f"{path}: {name}, of {home[name]}"
        for path, code in library.items()
        for name in re.findall(r"^\w[\w *]*\b(\w+)\([^{;]*\);", code, re.MULTILINE)
        if name in home and home[name][:-1] != path[:-1]
    ),
)

for code in (library | host, sources("src/sim")):
    types = re.findall(
        r"^(?:} |typedef .*[ }] ?)([A-Z]\w+);", "\n".join(code.values()), re.MULTILINE
    )
    twice = (name for name, count in Counter(types).items() if count > 1)
    expect_none(f"each of {len(types)} type names has one meaning", twice)

value = rf"\b(?:{ENUMS})_(?!COUNT|KINDS)[A-Z0-9_]+\b(?!\()"
expect_none(
    "no code compares formats, kinds, epilogues or keys by their order",
    (
        f"{path}: {found}"
        for path, code in (library | host).items()
        for found in re.findall(rf" [<>]=? {value}|{value} [-+<>]=? ", code)
    ),
)

expect_none(
    "shared code names no family",
    (
        f"{path}: {found}"
        for path, code in library.items()
        for found in re.findall(r"FAMILY_SM\d+|[>.]sm\d+\b|\bsm\d+_\w+", code)
        if not re.search(rf"/sm\d+[/.]|{FAMILY_TABLES}", path)
    ),
)

tap.done_testing()
