#!/usr/bin/env bash
# Each field does to a Blackwell kernel what it says, and the kernel is still right.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

echo 'mma_shape = 256x64x16' >"$tmp/base"

# Without comments or the kernel's name, which mention fields whether or not they work.
instructions() {
    sm100emit --config "$tmp/base" "$@" | grep -v -e '^ *//' -e '\.entry'
}

usual=$(instructions)

# shows WORDS COUNT PATTERN: so many lines match, which is not so without the words.
shows() {
    local words
    read -ra words <<<"$1"
    is "$1: $2 of '$3'" "$(instructions "${words[@]}" | grep -cE -- "$3")" "$2"
    ok "$1: not so by default" test "$(grep -cE -- "$3" <<<"$usual")" != "$2"
    is_right "$1"
}

differs() {
    ok "$1 is not $2" test "$(instructions "$1")" != "$(instructions "$2")"
    is_right "$1"
}

is_right() {
    local words
    read -ra words <<<"$1"
    [[ $1 == *NO_WAIT* ]] && return # it is right only with no kernel in flight
    ok "$1 is right" sm100emit check --config "$tmp/base" "${words[@]}" --device sim --inputs real \
        --shape "300x336x$([[ $1 == *K=320* ]] && echo 320 || echo 328)"
}

# The instruction descriptor has M / 16 from bit 24, N / 8 from bit 17, and transposes at 15 and 16.
shows mma_shape=128x48x16 4 'mma.cta_group::2.* 0x080C0490,'
shows 'mma_shape=64x8x16 cta_group=1' 4 'mma.cta_group::1.* 0x04020490,'
shows transpose_a=true 4 'mma.* 0x10108490,'
shows transpose_b=false 4 'mma.* 0x10110490,'
shows a_type=f16 4 'mma.* 0x10100010,'

every_width() {
    for ((n = 8 * $2; n <= 256; n += 8 * $2)); do
        sm100emit check "mma_shape=$1x${n}x16" "cta_group=$2" "cluster_shape=$2x1x1" --device sim \
            --inputs integers --shape "$(($1 - 3))x$((n + 8))x72" || return
    done
}

for group in 1 2; do
    for m in $((64 * group)) $((128 * group)); do
        ok "every N is right with M = $m and cta_group = $group" every_width "$m" "$group"
    done
done

shows cluster_shape=2x2x1 1 'bulk.tensor.*multicast.*%a_map'
shows cluster_shape=4x1x1 1 'bulk.tensor.*multicast.*%b_map'
shows cluster_shape=4x4x1 2 'bulk.tensor.*multicast'
shows 'cluster_shape=2x2x1 swapAB=true' 1 'bulk.tensor.*multicast.*%b_map'

shows num_pipeline_stages=3 1 'setp.eq.*get_stage, 3;'
shows k_group_size=3 12 'tcgen05.mma'
shows 'k_group_size=3 num_pipeline_stages=6' 1 'setp.eq.*get_stage, 2;'
shows num_accum_pipeline_stages=1 1 'tcgen05.alloc.*, 64;'
shows num_accum_pipeline_stages=8 1 'tcgen05.alloc.*, 512;'
shows num_clc_pipeline_stages=0 0 'clusterlaunchcontrol'
shows num_clc_pipeline_stages=3 5 'rem.u32 %slot.*, 3;'
shows max_sms=4 0 'clusterlaunchcontrol'

shows num_split_k=4 1 'reqnctapercluster 2, 1, 4'
shows 'num_split_k=16 epilogue=swiglu use_bias=true' 2 '^  ret;'
shows output_tile_shape=128x16 1 'tcgen05.ld.*\.x2\.'
shows output_tile_shape=128x24 3 'tcgen05.ld'

# The descriptor's high word has the swizzle in its top bits, and the stride of 8 rows in its low.
shows a_swizzle=64 4 'mov.b64.*0x80004020'
shows b_swizzle=32 4 'mov.b64.*0xC0004010'

shows 'register_swiglu=true' 0 'stmatrix|bulk_group'
shows 'register_swiglu=false N=336' 1 'tensor.5d'
shows 'epilogue=swiglu gate_up_layout=blocks8 swapAB=true' 1 'stmatrix.*trans'
shows 'epilogue=swiglu gate_up_layout=halves' 1 'tensor.5d'
shows use_bias=true 1 'ld.param.*bias'

shows pdl_level=1 3 'griddepcontrol.wait'
shows pdl_level=NO_WAIT_OVERLAP_AT_END 1 'griddepcontrol'
differs pdl_level=2 pdl_level=1
differs rasterize_order=AlongN rasterize_order=AlongM
differs block_swizzle_size=1 block_swizzle_size=0
differs block_swizzle_size=4 block_swizzle_size=2

fp4='scaling=nvfp4 scale_layout=tiled K=320'
shows "$fp4 mma_shape=256x192x32" 12 'tcgen05.cp'
shows "$fp4 mma_shape=256x192x64" 2 'tensor.4d'
shows "$fp4 mma_shape=128x24x64 is_small_bn=true" 4 'mma.*scale_vec::4X.* 0x08060480,'
done_testing
