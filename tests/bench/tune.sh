#!/usr/bin/env bash
# shellcheck source=tests/bench/common.sh
. "$(dirname "$0")/common.sh"

tune() {
    run sm100emit tune "${briefly[@]}" --candidates 2 "$@"
}

printf '# mine\n[row]\nM = 5\nN = 32\nK = 32\nnum_pipeline_stages = 2\n' >"$tmp/table"
echo 8,16x64x128 >"$tmp/shapes"
tune --shapes "$tmp/shapes" -o "$tmp/table"
is "tuning succeeds" "$status" 0 || diag "$stderr"
has "and shows progress" "$stderr" "[100%] 16x64x128"
has "and compares the automatic choice" "$stderr" "over 2 shapes"
has "one winner a shape is checked" "$stderr" "2 passed"
is "the old row is kept" "$(grep -c '^\[row\]' "$tmp/table")" 3
is "and so is its comment" "$(head -n 1 "$tmp/table")" "# mine"

run sm100emit explain target=sm_90a M=12 N=64 K=128 --table "$tmp/table"
has "the planner takes the row" "$stdout" "$tmp/table:"

tune M=16 N=64 K=128 -o "$tmp/table"
is "tuning again replaces a row" "$(grep -c '^\[row\]' "$tmp/table")" 3

tune M=16 K=128 kind=rowwise use_norm=true -o "$tmp/table"
has "a kind that no row can serve is refused" "$status $stderr" "2 sm100emit: a tuning table has no"

tune M=16 N=64 K=128
has "without -o the table is printed" "$stdout" "[row]"

echo "precious" >"$tmp/notes"
tune M=16 N=64 K=128 -o "$tmp/notes"
is "an output that is no table is refused" "$status" 2
is "and left alone" "$(<"$tmp/notes")" precious

done_testing
