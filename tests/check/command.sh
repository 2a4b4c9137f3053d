#!/usr/bin/env bash
# The options, output and exit statuses of `sm100emit check`.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

check() {
    run sm100emit check target=sm_90a --device sim "$@"
}

check
is "with no sizes it passes" "$status" 0
is "three shapes, each on both sets of inputs" "$(grep -c '^ok' <<<"$stdout")" 6
has "it names the device" "$stdout" "device  simulator, as sm_90a"
name=$(sm100emit target=sm_90a | sed -n 's/.*\.entry \(.*\)(/\1/p')
has "it checks the kernel that the same words emit" "$stdout" "kernel  $name"
check --shape 9x24x40
has "--shape leaves the kernel as it is" "$stdout" "kernel  $name"
has "and sizes the problem" "$stdout" "216 elements compared"
check M=3 N=16 K=32 batch_size=2
has "so does the config" "$stdout" "96 elements compared"
check --shape 9x24x40 --one-call
is "--one-call passes" "$status" 0

export CUDA_VISIBLE_DEVICES=
run sm100emit check target=sm_90a --shape 1x8x8
has "without a GPU it uses the simulator, and says so" "$stdout" "which no GPU here runs"
run sm100emit check target=sm_90a --device gpu
is "unless it is told to use a GPU" "$status" 3

sm100emit target=sm_90a >"$tmp/it's.ptx"
check --shape 1x8x8 --golden "$tmp/it's.ptx"
is "--golden passes the same text" "$status" 0
sed '7s/.*/changed/' "$tmp/it's.ptx" >"$tmp/other.ptx"
check --shape 1x8x8 --golden "$tmp/other.ptx"
is "and fails another" "$status" 1
has "at its first difference" "$stdout" $'line 7\n  - changed'
sm100emit target=sm_90a raster_order=AlongN >"$tmp/other.ptx"
check --shape 1x8x8 --golden "$tmp/other.ptx"
has "a diff shows the instructions that differ" "$stdout" "%band,"
is "and not the name, whose hash differs with them" "$(grep -c '^  [-+] .*sm90_gemm' <<<"$stdout")" 0

sed -i '/wgmma.wait_group/d' "$tmp/it's.ptx"
check --ptx "$tmp/it's.ptx" --seed 5
is "a kernel that races fails" "$status" 1
has "with the simulator's report" "$stdout" ": line "
first=$stdout
run bash -c "$(sed -n 's/^repeat *//p' <<<"$stdout")"
is "the line that it prints repeats the failure" "$stdout" "$first"

echo "not PTX" >"$tmp/other.ptx"
check --ptx "$tmp/other.ptx"
is "text that is not PTX fails" "$status" 1

refused() {
    check "${@:2}"
    is "${*:2} is bad input" "$status" 2
    has "and says why" "$stderr" "$1"
}
refused "write MxNxK" --shape 3x4
refused "write MxNxK" --shape 3x-4x5
refused "write MxNxK" --shape 3x4x99999999999999999999
refused "made for 64" N=64 --shape 8x32x8
refused "multiple of 2" epilogue=swiglu --shape 8x33x8
refused "real, integers" --inputs ones
refused "dense, padded" --layout padded,
refused "whole number" --seed x
refused "cannot read" --ptx /no/such/file
refused "num_experts" --one-call kind=grouped
refused "neither" --one-call --golden /dev/null

check --shape 1073741824x1073741824x1073741824
is "a problem too large for the machine is refused" "$status" 3
if [[ ${CC:-} != *-fsanitize* ]]; then
    ulimit -v 200000
    check --shape 64x4096x16384 --inputs integers
    has "and so is one too large for the simulator" "$status $stderr" "3 sm100emit: cu"
fi
done_testing
