#!/usr/bin/env bash
# Each golden file computes the right values in the simulator, under several schedules.
# shellcheck source=tests/golden/golden.sh
. "$(dirname "$0")/golden.sh"

simulate() {
    for seed in ${SEEDS:-1 2 3}; do
        ok "$1, seed $seed" \
            sm100emit check --config "$1.cfg" --ptx "$1.ptx" --device sim --seed "$seed"
    done
}

each_golden simulate
