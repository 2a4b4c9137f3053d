#!/usr/bin/env bash
# `check` fails kernels that were broken on purpose: sabotage.sh [DEVICE TARGET]
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

device=${1:-sim}
sm100emit explain target="${2:-sm_90a}" M=200 N=256 K=512 epilogue=swiglu gate_up_layout=blocks8 \
    use_bias=true swapAB=false num_split_k=1 k_group_size=1 >"$tmp/honest.cfg"
sm100emit --config "$tmp/honest.cfg" >"$tmp/honest.ptx"

# The honest kernel's name and parameters, on the body that these words give.
transplant() {
    sed '/^{/q' "$tmp/honest.ptx"
    sm100emit --config "$tmp/honest.cfg" "$@" | sed '1,/^{/d'
}

# A thread holds each gate's sum four registers before its up's. This swaps them where they are read.
swap_gate_and_up() {
    awk '/(add|mul)\.rn\.f32/ && match($0, /, %acc[0-9]+/) {
        n = substr($0, RSTART + 6, RLENGTH - 6)
        $0 = substr($0, 1, RSTART + 5) (n % 8 < 4 ? n + 4 : n - 4) substr($0, RSTART + RLENGTH)
    } 1' "$tmp/honest.ptx"
}

# check_kernel INPUTS COMMAND...: checks the PTX that the command prints.
check_kernel() {
    "${@:2}" >"$tmp/kernel.ptx"
    run sm100emit check --config "$tmp/honest.cfg" --ptx "$tmp/kernel.ptx" --device "$device" \
        --inputs "$1"
}

caught() {
    for inputs in integers real; do
        check_kernel $inputs "${@:2}"
        is "$1 fails on $inputs" "$status" 1
        has "and by its values" "$stdout" "elements are wrong"
    done
}

for inputs in integers real; do
    check_kernel $inputs transplant
    is "the honest kernel passes on $inputs" "$status" 0 || diag "$stdout" "$stderr"
done
caught "swapping gate and up" swap_gate_and_up
caught "dropping the bias" transplant use_bias=false
caught "dropping the last K block" transplant K=448
caught "GELU for SiLU" transplant epilogue=geglu

sed -i 's/^\(epilogue *= *\)swiglu/\1geglu/' "$tmp/honest.cfg"
sm100emit --config "$tmp/honest.cfg" >"$tmp/honest.ptx"
caught "GELU's tanh form for the exact one" transplant epilogue=geglu_tanh
done_testing
