# shellcheck shell=bash
# For tests that run bench and tune on the simulator, whose times mean nothing.

# shellcheck source=tests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

export SM100EMIT_DRIVER=sim SM100SIM_CAPABILITY=90 PTXAS=false
briefly=(--rounds 1 --turn 1 --rotate 0)

# Leaves the JSON lines in $tmp/out.
bench_briefly() {
    : >"$tmp/out"
    run sm100emit bench "${briefly[@]}" -o "$tmp/out" "$@"
}

# pick FILE EXPRESSION: the Python expression of each result `r` in a file of JSON lines.
pick() {
    python3 -c '
import json, sys
records = [json.loads(line) for line in open(sys.argv[1])]
print(*(eval(sys.argv[2]) for r in records if "variant" in r))' "$@"
}
