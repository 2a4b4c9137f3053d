#!/bin/bash
# An installed copy: its exports, size and needs, and the examples on the simulator.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

[[ ${CC:-} != *-fsanitize* ]] || skip_all "a sanitized library is not what is installed"
read -ra cc <<<"${CC:-cc}"
examples=$top_srcdir/doc/examples
cd "$tmp" || exit

MAKEFLAGS='' ok "it installs" make -C "$top_builddir" install-exec install-data DESTDIR="$tmp/root"
library=$(find "$tmp/root" -name libsm100emit.so)
lib=$(dirname "$library")
declared=$(tr '\n' ' ' <"$top_srcdir/include/sm100emit.h" |
    grep -oP 'SM100EMIT_API [^(;#]*\Ksm100emit_\w+(?=\()' | sort)
has "the header declares functions" "$declared" sm100emit_run
is "the library exports them and nothing else" \
    "$(nm -D --defined-only -j "$library" | sort)" "$declared"
is "as does the static one" \
    "$(nm -g --defined-only -j "$lib/libsm100emit.a" | grep -v '^$\|:$' | sort)" "$declared"
is "it needs only libc" "$(readelf -d "$library" | grep -oP 'NEEDED.*\[\K(?!ld-linux)[^]]*')" libc.so.6
strip -o stripped.so "$library"
ok "stripped, it is under 1 MB" test "$(stat -c %s stripped.so)" -lt 1000000

export PKG_CONFIG_PATH=$lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$tmp/root LD_LIBRARY_PATH=$tmp/driver:$lib
export PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
read -ra flags <<<"$(pkg-config --cflags --libs sm100emit)"
cat >header.c <<'END'
#include <sm100emit.h>
int main(void)
{
    sm100emit_problem problem = sm100emit_problem_of(0, 8, 8);
    return sm100emit_run(NULL, &problem, NULL);
}
END
strict=(-Wall -Wextra -pedantic -Werror)
ok "the header is valid C99" "${cc[@]}" -std=c99 "${strict[@]}" header.c "${flags[@]}" -o header
ok "and valid C++" c++ -std=c++11 "${strict[@]}" -x c++ header.c "${flags[@]}" -o header
ok "empty work needs no driver" ./header
echo 'void advance(void) {}' >own.c
ok "a program with names of its own links statically" \
    "${cc[@]}" header.c own.c "${flags[0]}" "$lib/libsm100emit.a" -o static

# The examples know only libcuda, so the simulator stands in under that name.
mkdir driver dump
ln -s "$lib/libsm100emit-sim.so" driver/libcuda.so.1
cuda=${CUDA_HOME:-/usr/local/cuda}/include
if [ -f "$cuda/cuda.h" ]; then
    ok "the C example builds through pkg-config" \
        "${cc[@]}" "$examples/gemm.c" "${flags[@]}" -I"$cuda" driver/libcuda.so.1 -o gemm
    run ./gemm
    is "it is right, and the library is silent" "$status $stdout$stderr" "0 relu(128 * 0.5 + 1) is 65"
    SM100EMIT_LOG=1 SM100EMIT_DUMP=dump run ./gemm
    has "SM100EMIT_LOG tells the choice" "$stderr" "20x96x128: chose sm100_"
    has "and the compile" "$stderr" "loaded sm100_"
    ok "SM100EMIT_DUMP keeps the PTX" grep -q '^\.target sm_100a' dump/*.ptx
else
    skip "the C example needs cuda.h"
fi

for words in "" "num_split_k=16 mma_shape=128x64x16"; do
    read -ra config <<<"target=native $words"
    sm100emit "${config[@]}" -o kernel.ptx
    sm100emit explain "${config[@]}" --json >contract.json
    ok "a kernel launches from its contract alone: ${config[*]}" \
        python3 "$examples/launch_from_contract.py" kernel.ptx contract.json
done

done_testing
