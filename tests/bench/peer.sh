#!/usr/bin/env bash
# What bench asks of cuBLASLt: the declarations, and that the product it describes is ours.
# shellcheck source=tests/bench/common.sh
. "$(dirname "$0")/common.sh"

cuda=${CUDA_HOME:-/usr/local/cuda}
[[ -f $cuda/include/cublasLt.h && -f $cuda/lib64/libcublasLt.so ]] || skip_all "no cuBLASLt"
read -ra cc <<<"${CC:-cc}"
cc+=(-D_GNU_SOURCE -I"$top_srcdir" -I"$top_srcdir/include" -isystem "$cuda/include")
here=$top_srcdir/tests/bench

ok "our declarations compile" "${cc[@]}" "$here/cublaslt_declarations.c" -o "$tmp/ours"
ok "and fit cublasLt.h" "${cc[@]}" -DREAL_HEADER "$here/cublaslt_declarations.c" -o "$tmp/real"
is "and have its values" "$("$tmp/ours")" "$("$tmp/real")"

ok "the mock builds" "${cc[@]}" -O1 -shared -fPIC "$here/cublaslt_mock.c" \
    "$top_srcdir/src/check/number.c" -L"$cuda/lib64" -Wl,-rpath,"$cuda/lib64" -lcublasLt -lm -ldl \
    -o "$tmp/mock.so"

printf '%s\n' M=16 N=48 K=64 >"$tmp/sizes"
bench() {
    bench_briefly --config "$tmp/sizes" --setting chained --cublaslt "${library:-$tmp/mock.so}" "$@"
}

while read -ra words; do
    bench "${words[@]}"
    is "the peer agrees: ${words[*]}" "$(pick "$tmp/out" '[*r["peers"]]')" "['cuBLASLt']" ||
        diag "$stdout" "$stderr"
done <<'END'
use_alpha=true use_residual=true
transpose_a=true batch_size=2
transpose_b=false use_bias=true epilogue=relu
N=47 K=40 use_bias=true epilogue=gelu
c_alignment=2 use_residual=true batch_size=2
epilogue=silu use_residual=true
epilogue=swiglu gate_up_layout=halves use_bias=true
epilogue=swiglu gate_up_layout=blocks8 a_type=f16 b_type=f16 c_type=f16
epilogue=geglu_tanh gate_up_layout=pairs batch_size=2
a_type=e4m3 b_type=e4m3 scaling=tensor fast_accum=true
a_type=e4m3 b_type=e4m3 scaling=row
END

without_peer() {
    is "$1 leaves our time" "$(pick "$tmp/out" '[r["checked"], *r["peers"]]')" "[True]"
    has "and is reported" "$stdout" "$2"
}
MOCK_CUBLASLT=wrong bench
without_peer "a peer that computes something else" "differs from ours"
MOCK_CUBLASLT=crash bench
without_peer "a peer that crashes" "the process ended"
library=$tmp/absent.so bench
without_peer "a missing library" "absent.so"

done_testing
