#!/usr/bin/env bash
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

# result M N FIELDS
result() {
    echo '{"group": "g<", "M": '"$1"', "N": '"$2"', "K": 8, "batch": 1, "routing": "uniform", '"$3}"
}
ours='"variant": "", "flops": 2e6, "floor_us": 1, "us": {"chained": 2, "alone": 4}'
{
    echo '{"device": "A card"}'
    result 1 8 "$ours"', "peers": {"cuBLASLt": {"chained": 4, "alone": 4}}'
    result 1 16 "$ours"', "peers": {"cuBLASLt": {"chained": 16, "alone": 2}}'
    result 1 16 '"peers": {"Triton": {"chained": 1}}'
    result 2048 8 '"variant": "", "error": "it hung"'
    echo '{"figure": "config to PTX", "value": 120, "unit": "us"}'
} >"$tmp/results"
printf 'above\n<!-- results: begin -->\nstale\n<!-- results: end -->\nbelow\n' >"$tmp/page"

report() {
    python3 "$top_srcdir/src/bench/report.py" "$tmp/results" "$@"
}
ok "the page is updated" report --update "$tmp/page" --plot "$tmp/plot" --groups 'g<'
page=$(<"$tmp/page")
has "means are geometric, over the best peer of each shape" "$page" \
    "| g< | Triton, cuBLASLt | ≤ 64 | 2 | 1.00 | 0.71 | 0.50 | 2.00 |"
has "a loss is listed" "$page" "| g< | 1x16x8 | 1.0 | 2.0 | 1 | 0.50 | 0.50 |"
has "a failure is not hidden" "$page" "| 2048x8x8 | it hung |"
has "figures are listed" "$page" "| config to PTX | 120 us |"
is "only the marked part changes" "$(grep -Ex 'above|stale|below' "$tmp/page" | xargs)" "above below"
ok "the plot is XML with a curve" python3 -c '
import sys, xml.dom.minidom
assert xml.dom.minidom.parse(sys.argv[1]).getElementsByTagName("polyline")' "$tmp/plot"

run report --update "$tmp/results"
has "a page without marks is refused" "$stderr" "lacks the lines"

done_testing
