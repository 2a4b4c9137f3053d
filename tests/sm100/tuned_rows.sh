#!/usr/bin/env bash
# Every row that Modular tuned is accepted as it stands, and its kernel is right in the simulator.
# One row in ASSEMBLE_EVERY also goes through ptxas.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

problem_words() {
    case $1 in
    swiglu_bf16) echo "gate_up_layout=pairs epilogue=swiglu register_swiglu=$2" ;;
    *bf16) echo a_type=bf16 ;;
    fp8 | batched_fp8) echo a_type=e4m3 ;;
    *) echo "scaling=$1 scale_layout=tiled" ;;
    esac
}

assembles() {
    sm100emit "$@" -o "$tmp/kernel.ptx" &&
        ptxas -arch=sm_100a --warn-on-spills --warning-as-error "$tmp/kernel.ptx" -o "$tmp/cubin"
}

[[ $(ptxas --help 2>/dev/null) == *sm_100a* ]] && has_ptxas=true || has_ptxas=false
$has_ptxas || skip "no ptxas on the PATH knows sm_100a"

declare -A simulated
row=0
while read -r table m n k batch mma group cluster swap swizzle raster k_group accum clc stages \
    small in_registers; do
    read -ra words <<<"$(problem_words "$table" "$in_registers")"
    words+=("mma_shape=$mma" "cta_group=$group" "cluster_shape=$cluster" "swapAB=$swap"
        "k_group_size=$k_group" "num_accum_pipeline_stages=$accum" "num_clc_pipeline_stages=$clc"
        "num_pipeline_stages=$stages" "is_small_bn=$small")
    kernel=${words[*]}
    words+=("block_swizzle_size=$swizzle" "rasterize_order=$raster")
    name="$table ${m}x${n}x$k" sizes=("M=$m" "N=$n" "K=$k" "batch_size=$batch")

    if $has_ptxas && ((row++ % ${ASSEMBLE_EVERY:-12} == 0)); then
        ok "$name assembles" assembles "${words[@]}" "${sizes[@]}"
    else
        ok "$name is accepted" sm100emit "${words[@]}" "${sizes[@]}"
    fi
    # The rows' own sizes would take the simulator hours, and many differ only in the tile order.
    [[ ${simulated[$kernel]:-} ]] && continue
    simulated[$kernel]=yes
    ok "$name is right" sm100emit check "${words[@]}" --device sim --inputs real \
        --shape "$((m < 300 ? m : 300))x368x1056"
done < <(grep -v '^#' "$top_srcdir/tests/sm100/tuned_rows.txt")
done_testing
