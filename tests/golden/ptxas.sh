#!/usr/bin/env bash
# ptxas takes each golden file without a spill, a warning or a note on performance.
# shellcheck source=tests/golden/golden.sh
. "$(dirname "$0")/golden.sh"

assembles_cleanly() {
    local target log
    target=$(awk '$1 == ".target" { print $2; exit }' "$1")
    log=$(ptxas -v -arch "${target%,}" "$1" -o "$tmp/cubin" 2>&1) || { echo "$log" && return 1; }
    grep -q 'spill stores' <<<"$log" &&
        ! grep -iE '[1-9][0-9]* bytes (spill|stack)|C75[0-9]{2}|performance|warning' <<<"$log"
}

assemble() {
    ok "$1" assembles_cleanly "$1.ptx"
}

command -v ptxas >/dev/null || skip_all "there is no ptxas on the PATH"
each_golden assemble
