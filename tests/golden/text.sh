#!/usr/bin/env bash
# Each golden config emits its PTX to the byte. After a wanted change: make refresh-golden.
# shellcheck source=tests/golden/golden.sh
. "$(dirname "$0")/golden.sh"

emits() {
    local golden=$1
    shift
    sm100emit "$@" -o "$tmp/emitted.ptx" &&
        diff -u --show-function-line='^ *// ' --label "$golden" --label emitted \
            "$golden" "$tmp/emitted.ptx" | awk 'NR <= 120; END { exit NR != 0 }'
}

explanation_emits() {
    sm100emit explain --config "$1.cfg" >"$tmp/explained.cfg" &&
        emits "$1.ptx" --config "$tmp/explained.cfg"
}

compare() {
    ok "$1: the PTX is unchanged" emits "$1.ptx" --config "$1.cfg" &&
        ok "$1: what explain prints gives the same PTX" explanation_emits "$1"
}

for ptx in "$top_srcdir"/ptx_golden/*.ptx; do
    [ -f "${ptx%.ptx}.cfg" ] || ok "${ptx##*/} has a config" false
done
each_golden compare
