#!/usr/bin/env bash
# The library keeps one kernel for each name, so a name must stand for one PTX and one contract.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

cd "$top_builddir/tests/fingerprint" || exit
ok "the corpus is read to its end" bash -o pipefail -c "./corpus | ./digest >$tmp/all"
grep -v '^refused' "$tmp/all" >"$tmp/accepted"
ok "the corpus has over 13,000 kernels" test "$(wc -l <"$tmp/accepted")" -gt 13000
is "planning and emitting never fail" "$(grep -m 3 '^failed' "$tmp/accepted")" ""
is "no name stands for two kernels" \
    "$(cut -d' ' -f1-3 "$tmp/accepted" | sort -u | cut -d' ' -f1 | uniq -d | head -n 3)" ""
is "a name is the same whatever steered the choices" \
    "$(./digest <<<$'M=1 mma_shape=128x64x16\nM=999 mma_shape=128x64x16' | cut -d' ' -f1 | uniq | wc -l)" 1
done_testing


