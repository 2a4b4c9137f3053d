#!/usr/bin/env bash
# `sm100emit sim` on a kernel that is not ours.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

cd "$tmp" || exit 1
cat >scale.ptx <<'EOF'
.version 8.0
.target sm_90
.address_size 64
.visible .entry scale(.param .u64 from, .param .align 8 .b8 rest[16], .param .f32 factor)
{
    .reg .u64 %from, %to;
    .reg .s32 %x, %offset;
    .reg .f32 %y, %factor;
    ld.param.u64 %from, [from];
    ld.param.u64 %to, [rest];
    ld.param.s32 %offset, [rest+8];
    ld.param.f32 %factor, [factor];
    ld.global.u8 %x, [%from];
    add.s32 %x, %x, %offset;
    cvt.rn.f32.s32 %y, %x;
    mul.f32 %y, %y, %factor;
    cvt.rzi.s32.f32 %x, %y;
    st.global.u8 [%to], %x;
    ret;
}
EOF
printf 'x*' >input
buffers=(--load in=input --buffer out=1)

run sm100emit sim scale.ptx "${buffers[@]}" --save out=output in+1 0:out,8:-2 2.5
is "numbers, addresses and structs reach the kernel: (42 - 2) * 2.5" "$status $(<output)" "0 d"

# fails STATUS CAUSE WORD...
fails() {
    local want=$1 cause=$2
    shift 2
    run sm100emit sim scale.ptx "${buffers[@]}" "$@"
    is "status $want for: $*" "$status" "$want"
    has "  says: $cause" "$stderr" "$cause"
}

fails 1 "line 13" in+2 0:out 1.0
fails 1 "line 13" out 0:out 1.0
fails 1 "line 18" --grid 2 in 0:out 1.0
fails 1 "line 13" --dependent in 0:out 1.0
fails 1 "line 18" --dependent --constant in in 0:out 1.0
fails 2 "takes 3 arguments, not 1" in
fails 2 "no buffer 'inn'" inn 0:out 1.0
fails 2 "has 8 bytes, but its place has 16" in out 1.0
fails 2 "lies past" in 16:out 1.0
fails 2 "does not fit in 4 bytes" in 0:out 4294967296
fails 2 "neither an integer" in 0:out 1q
fails 2 "defined twice" --buffer in=4 in 0:out 1.0
fails 2 "--grid cannot be" --grid 2x in 0:out 1.0
fails 2 "1 to 1024 threads" --block 2000 in 0:out 1.0
fails 2 "no entry named other" --entry other in 0:out 1.0
fails 2 "stride is 24" --map m=in,type=u8,size=24x2,stride=24,box=16x1 in 0:out 1.0
fails 2 "swizzle cannot be '16'" --map m=in,type=u8,size=16,box=16,swizzle=16 in 0:out 1.0

cat >elect.ptx <<'EOF'
.version 8.0
.target sm_90
.address_size 64
.entry elect(.param .u64 out)
{
    .reg .u64 %out;
    .reg .u32 %lane;
    .reg .pred %elected;
    ld.param.u64 %out, [out];
    elect.sync %lane|%elected, -1;
    add.u32 %lane, %lane, 65;
    @%elected st.global.u8 [%out], %lane;
}
EOF
for seed in 0 1; do
    run sm100emit sim elect.ptx --block 32 --seed $seed --buffer out=1 --save out=lane$seed out
done
is "the seed picks the elected lane: 65 + 0, or 65 + 31" "$(cat lane0 lane1)" 'A`'
done_testing
