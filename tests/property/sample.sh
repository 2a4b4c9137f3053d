#!/usr/bin/env bash
# A sample of the random cases for every target: run in the simulator, and assembled.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

# sample TARGET SIMULATED ASSEMBLED
sample() {
    local random=("$top_builddir/tests/property/random" "target=$1" --quiet)
    ok "$1: $2 cases match the reference" "${random[@]}" --count "$2"
    if [[ $(ptxas --help 2>/dev/null) == *"$1"* ]]; then
        ok "$1: $3 cases assemble cleanly" "${random[@]}" --count "$3" --mode ptxas
    else
        skip "no ptxas on the PATH knows $1"
    fi
}

sample sm_100a 150 16
sample sm_100f 15 3
sample sm_103a 15 3
sample sm_90a 150 16
sample sm_80 20 3
sample sm_86 10 2
sample sm_89 20 3
sample sm_120 20 3
sample sm_121 10 2
done_testing
