#!/usr/bin/env bash
# Each golden file that this GPU can run computes the right values on it.
# shellcheck source=tests/golden/golden.sh
. "$(dirname "$0")/golden.sh"

on_gpu() {
    run sm100emit check --config "$1.cfg" --ptx "$1.ptx" --device gpu
    if [ "$status" = 3 ]; then
        skip "$1: $stderr"
    else
        is "$1" "$status" 0 || diag "$stdout" "$stderr"
    fi
}

sm100emit explain target=native >/dev/null 2>&1 || skip_all "there is no GPU"
each_golden on_gpu
