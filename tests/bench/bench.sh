#!/usr/bin/env bash
# shellcheck source=tests/bench/common.sh
. "$(dirname "$0")/common.sh"

bench() {
    bench_briefly --no-peer "$@"
}

cat >"$tmp/shapes" <<'END'
[plain]
8,16x64x128
16x64x128 mma_shape=64x7x16
[gated] epilogue=swiglu gate_up_layout=halves
8x128x64
END
bench --shapes "$tmp/shapes" --also weights_constant=true
is "a run with refusals in it succeeds" "$status" 0 || diag "$stdout" "$stderr"
is "what can be planned is checked" "$(pick "$tmp/out" 'r.get("checked")')" \
    "True True True True None None True True"
is "both settings are timed" "$(pick "$tmp/out" 'len(r.get("us", ()))')" "2 2 2 2 0 0 2 2"
is "the floor counts each tensor once" "$(pick "$tmp/out" 'r.get("bytes")' | cut -d' ' -f1,7)" \
    "$((2 * (8 * 128 + 64 * 128 + 8 * 64))) $((2 * (8 * 64 + 128 * 64 + 8 * 64)))"
has "a refusal is explained" "$stdout" "refused: "
has "means are given by group and variant" "$stdout" "gated weights_constant=true"
has "the outcomes are counted" "$stderr" "6 passed, 0 timed unchecked, 2 refused, 0 failed"

printf '8x%dx128 mma_shape=64x64x16 num_pipeline_stages=2\n' 64 128 >"$tmp/shapes"
bench --shapes "$tmp/shapes" --generic --quick --no-check --setting alone --json
has "generic shapes share a kernel" "$stderr" "kernels: 1;"
is "--json prints what -o writes" "$stdout" "$(<"$tmp/out")"
is "one setting is timed, unchecked" "$(pick "$tmp/out" '[*r["us"], r["checked"]]')" \
    "['alone', False] ['alone', False]"

# An assembler that spoils the f16 kernels. The simulator takes its PTX for a cubin.
cat >"$tmp/ptxas" <<'END'
#!/usr/bin/env bash
while (($#)); do
    case $1 in -o) output=$2 && shift ;; -*) ;; *) input=$1 ;; esac
    shift
done
ptx=$(<"$input")
if [[ $ptx == *f32.f16.f16* ]]; then sed "$SPOIL" <<<"$ptx"; else echo "$ptx"; fi >"$output"
END
chmod +x "$tmp/ptxas"
printf '%s\n' '8x64x64 a_type=f16 b_type=f16' 8x64x64 >"$tmp/shapes"
spoiled() {
    PTXAS=$tmp/ptxas SPOIL=$2 bench --shapes "$tmp/shapes"
    is "$1 fails the run" "$status" 1
    has "and is named" "$stdout" "$3"
    is "and the next case is timed" "$(pick "$tmp/out" 'r.get("checked")')" "None True"
}
spoiled "a wrong kernel" 's/f32.f16.f16/f32.bf16.bf16/' "the timed result is wrong"
spoiled "a kernel that faults" 's/griddepcontrol.wait/trap/' "trap"
spoiled "a kernel that does not wait for the one before" '/griddepcontrol.wait/d' "FAILED"

bench M=8 N=64 K=64 --latency
has "latency is a figure" "$(<"$tmp/out")" '"sm100emit, new kernel to first result"'
has "and so is a call" "$(<"$tmp/out")" '"sm100emit, cached call on the host"'

refused() {
    bench "${@:2}"
    is "bad input: ${*:2}" "$status" 2
    has "says why" "$stderr" "$1"
}
refused "give M=, N= and K=" M=8
refused "chained, alone or both" M=8 N=64 K=64 --setting sometimes
refused "mma_shape" M=8 N=64 K=64 mma_shape=64x7x16
refused "cannot read" --shapes "$tmp/absent"

echo earlier >"$tmp/results"
run sm100emit bench M=8 N=64 K=64 mma_shape=64x7x16 -o "$tmp/results"
is "bad input leaves earlier results" "$status $(<"$tmp/results")" "2 earlier"
run sm100emit bench "${briefly[@]}" --no-peer M=8 N=64 K=64 -o -
has "-o - is the standard output" "$stdout" '"checked": true'

done_testing
