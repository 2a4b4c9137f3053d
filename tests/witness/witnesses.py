#!/usr/bin/env python3
"""Kernels from producers that are proven on real cards must run right in the simulator.

Then every Blackwell-only form that we emit must occur in one that did. Words on the command line
choose witnesses by name.
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import catalog
import forms
import generate
import packages
import tap

SEEDS = (0, 1, 2)


def run(witness, folder, scratch):
    """Returns what went wrong, or None."""
    import problem

    inputs, answer = problem.make(witness)
    words = ["--buffer", f"c={answer.nbytes}", "--save", f"c={scratch / 'c'}"]
    for name, contents in inputs.items():
        (scratch / name).write_bytes(contents)
        words += ["--load", f"{name}={scratch / name}"]
    words += (folder / "launch").read_text().splitlines()
    for seed in SEEDS:
        sim = tap.sm100emit(
            "sim",
            "kernel.ptx",
            "--lenient",
            "--seed",
            seed,
            *words,
            cwd=folder,
            SM100SIM_CENSUS=str(scratch / "census"),
        )
        if sim.returncode:
            return f"seed {seed}, in {folder}:\n{sim.stderr}"
        if wrong := problem.mismatch((scratch / "c").read_bytes(), answer):
            return f"seed {seed}: {wrong}"
    return None


def testify(witness):
    """Returns the forms that the witness vouches for."""
    folder = generate.folder_of(witness)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        failure = run(witness, folder, scratch)
        if not tap.ok(failure is None, witness.name, failure):
            return set()
        text = (folder / "kernel.ptx").read_text()
        return forms.of_text(text) | forms.of_census(scratch / "census")


def our_configs():
    """Yields a name, the words that emit a kernel, and those that size its problem."""
    for line in (packages.HERE / "blackwell_configs.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            yield line, line.split(), ["--shape", "300x272x512"]
    for path in sorted((tap.top_srcdir / "ptx_golden").glob("*.cfg")):
        if "tcgen05" in path.with_suffix(".ptx").read_text():
            yield path.name, ["--config", path], []


def check_ours(name, words, size, witnessed):
    with tempfile.TemporaryDirectory() as scratch:
        census = Path(scratch) / "census"
        options = [*size, "--device", "sim", "--inputs", "integers"]
        check = tap.sm100emit("check", *words, *options, SM100SIM_CENSUS=str(census))
        modes = forms.of_census(census)
    unseen = (forms.of_text(tap.sm100emit(*words).stdout) | modes) - witnessed
    detail = check.stdout + check.stderr + "".join(f"no witness has {it}\n" for it in unseen)
    tap.ok(check.returncode == 0 and bool(modes) and not unseen, f"witnessed: {name}", detail)


def unavailable(why):
    if os.environ.get("CI") == "true":
        tap.ok(False, "CI must run the witnesses", why)
    else:
        tap.skip(why)


def main(names):
    chosen = [it for it in catalog.WITNESSES if not names or any(n in it.name for n in names)]
    try:
        witnessed = set().union(*map(testify, chosen))
    except packages.Unavailable as missing:
        unavailable(str(missing))
    else:
        if not names:
            for config in our_configs():
                check_ours(*config, witnessed)
    tap.done_testing()


if __name__ == "__main__":
    main(sys.argv[1:])
