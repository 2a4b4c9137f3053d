#!/usr/bin/env bash
# Hopper's cost model against its timings, and its choices against the table of them.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

choices=$top_srcdir/tests/plan/choices.txt
ok "the choices are those in choices.txt" diff "$choices" <("${choices%.txt}.sh" "$choices")

summary=$(cost_model report "$top_srcdir/src/bench/model/timings.txt" | tail -1)
diag "$summary"
read -r problems regret error < <(grep -o '[0-9][0-9.]*' <<<"$summary" | xargs)
ok "the timings cover many problems" test "$problems" -gt 600
ok "a choice loses under 3% to the fastest tiling" test "${regret%.*}" -lt 3
ok "an estimate is under 7% off" test "${error%.*}" -lt 7
done_testing
