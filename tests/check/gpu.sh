#!/usr/bin/env bash
# Every check of results that needs a GPU: gpu.sh [PART...]
#
# The parts are the part_ functions below; with none named, all run. $RANDOM_OPTIONS are passed to
# the property tests, such as "--first 5000 --without fp8". The logs are kept in $LOGS if it is set.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

tests=$top_builddir/tests
logs=${LOGS:-$tmp}
read -ra random_options <<<"${RANDOM_OPTIONS:-}"

run sm100emit check target=native --device gpu --shape 0x8x8
[ "$status" != 3 ] || skip_all "$stderr"
target=$(sm100emit explain target=native | sed -n 's/^target *= *\([a-z0-9_]*\).*/\1/p')

# No kernel here is loaded twice, and the workers would queue for the driver's cache on disk.
export CUDA_CACHE_DISABLE=1

random() {
    "${runner[@]}" "$tests/property/random" --quiet --timeout 20 "$@" "${random_options[@]}"
}
runner=()

part_random() {
    random target="$target" --mode gpu --count 1000 --seconds 40
}

part_mma_sync() {
    random target=sm_80 --mode gpu --count 120 --jobs 4 --seconds 25
}

part_bits() {
    random target="$target" --mode bits --count 120 --jobs 5 --seconds 25 --with choices
}

part_memcheck() {
    command -v compute-sanitizer >/dev/null || skip_all "there is no compute-sanitizer on the PATH"
    local runner=(compute-sanitizer --tool memcheck --target-processes all --error-exitcode 1
        --report-api-errors no --print-limit 3)
    random target="$target" --mode gpu --count 40 --jobs 2 --seconds 25 --without large
}

part_edges() {
    "$tests/check/edges" gpu
}

part_activations() {
    "$tests/check/activations" gpu
}

part_code_points() {
    "$tests/check/code_points" gpu
}

part_layers() {
    "$tests/check/layers" gpu
}

part_rows() {
    "$tests/check/rows" gpu
}

part_large() {
    "$tests/check/large" gpu
}

part_sabotage() {
    "$top_srcdir/tests/check/sabotage.sh" gpu "$target"
}

# start PART: runs it in the background, and stops it if it hangs.
start() {
    (
        set -m
        SECONDS=0
        "part_$1" >"$logs/$1.log" 2>&1 &
        local job=$!
        while kill -0 $job 2>/dev/null && ((SECONDS < ${PART_SECONDS:-90})); do sleep 0.2; done
        ! kill -KILL -- -$job 2>/dev/null || echo "Bail out! stopped as hung" >>"$logs/$1.log"
        wait $job
        echo "$? $SECONDS" >"$tmp/$1.status"
    ) &
}

summary() {
    grep '^# [0-9]* passed' "$logs/$1.log" | cut -c3- | grep . ||
        grep -o 'SKIP .*' "$logs/$1.log" ||
        echo "$(grep -c '^ok' "$logs/$1.log") passed, $(grep -c '^not ok' "$logs/$1.log") failed"
}

parts=("$@")
[ $# != 0 ] ||
    parts=(random mma_sync bits memcheck edges activations code_points layers rows large sabotage)
for part in "${parts[@]}"; do
    start "$part"
    [ "$part" != random ] || wait # it keeps every core busy
done
wait

for part in "${parts[@]}"; do
    read -r status _ <"$tmp/$part.status"
    [ "$status" = 0 ] || diag "---- $part" "$(grep -v '^ok' "$logs/$part.log" | head -n 16)"
done
for part in "${parts[@]}"; do
    read -r status seconds <"$tmp/$part.status"
    ok "$part ($seconds s): $(summary "$part")" test "$status" = 0
done
done_testing
