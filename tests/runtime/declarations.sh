#!/bin/bash
# Our declarations of the driver's constants, structs and functions, held against cuda.h.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

cuda=${CUDA_HOME:-/usr/local/cuda}/include
[ -f "$cuda/cuda.h" ] || skip_all "there is no cuda.h"
read -ra cc <<<"${CC:-cc}"
cc+=(-std=c11 -Werror -I"$top_srcdir" -I"$top_srcdir/include" -I"$cuda")

cat >"$tmp/facts.c" <<'END'
#include <stdio.h>
#include "src/runtime/cuda_constants.h"
#include "src/runtime/driver.h"
#define SHOW(fact) printf("%s %ld\n", #fact, (long)(fact));
#define CONSTANT(name, value) SHOW(name)
#define MEMBER(type, member) SHOW(offsetof(type, member)) SHOW(sizeof(((type *)0)->member))
int main(void)
{
    CUDA_CONSTANTS(CONSTANT)
    SHOW(sizeof(CUresult)) SHOW(sizeof(CUdevice)) SHOW(sizeof(CUdeviceptr))
    SHOW(sizeof(CUtensorMap)) SHOW(sizeof(CUlaunchAttribute)) SHOW(sizeof(CUlaunchConfig))
    MEMBER(CUlaunchAttribute, id) MEMBER(CUlaunchAttribute, value.clusterDim.z)
    MEMBER(CUlaunchAttribute, value.programmaticStreamSerializationAllowed)
    MEMBER(CUlaunchConfig, gridDimZ) MEMBER(CUlaunchConfig, blockDimX)
    MEMBER(CUlaunchConfig, sharedMemBytes) MEMBER(CUlaunchConfig, hStream)
    MEMBER(CUlaunchConfig, attrs) MEMBER(CUlaunchConfig, numAttrs)
    SHOW(sizeof(CUdevResource)) MEMBER(CUdevResource, sm.smCount)
}
END
"${cc[@]}" "$tmp/facts.c" -o "$tmp/ours"
"${cc[@]}" -include cuda.h "$tmp/facts.c" -o "$tmp/theirs"
"$tmp/ours" >"$tmp/ours.txt"
"$tmp/theirs" >"$tmp/theirs.txt"
has "both versions build" "$(<"$tmp/theirs.txt")" "CUDA_SUCCESS 0"
ok "constants and layouts are those of cuda.h" diff "$tmp/ours.txt" "$tmp/theirs.txt"

# cuda.h maps each name to its newest symbol. Ours is that one, or the first, which never goes away.
cat >"$tmp/functions.c" <<'END'
#include <cuda.h>
#include "src/runtime/driver.h"
#define SAME(name, suffix, parameters) CUresult(*const as_##name) parameters = name##suffix;
DRIVER_FUNCTIONS(SAME)
DRIVER_OPTIONAL_FUNCTIONS(SAME)
#define WORD(name) #name
#define NEWEST(name, suffix, parameters) pair #name #suffix WORD(name)
#ifdef LIST
DRIVER_FUNCTIONS(NEWEST)
#endif
END
ok "functions have the types of cuda.h" "${cc[@]}" -fsyntax-only "$tmp/functions.c"
older=$("${cc[@]}" -E -P -DLIST "$tmp/functions.c" | tail -n 1 | tr -d '" ' | sed 's/pair/\n/g' |
    grep -Ev '^(.*)\1$' | grep -v ^cuEventElapsedTime)
is "and the symbols that cuda.h would bind" "$older" ""

done_testing
