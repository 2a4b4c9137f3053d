#!/usr/bin/env bash
# Misuses of tensor memory and of cluster launch control, all of which ptxas accepts.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

# simulate BODY [WORD...]: one warp a CTA, unless the words say otherwise.
simulate() {
    local block=(--block 32)
    [[ $* != *--block* ]] || block=()
    cat >"$tmp/kernel.ptx" <<EOF
.version 8.8
.target sm_100a
.address_size 64
.visible .entry kernel(.param .u64 out)
{
    .shared .align 1024 .b8 tile[16384];
    .shared .align 16 .b8 slot[16];
    .shared .align 8 .b64 bar;
    .reg .b32 %t, %u, %x, %phase;
    .reg .b64 %d, %out;
    .reg .b128 %answer;
    .reg .pred %p, %first;
    ld.param.u64 %out, [out];
    mov.u32 %x, %tid.x;
    setp.eq.u32 %first, %x, 0;
    @%first mbarrier.init.shared.b64 [bar], 1;
    fence.mbarrier_init.release.cluster;
    barrier.cluster.arrive;
    barrier.cluster.wait;
    mov.u32 %phase, 0;
    $1
}
EOF
    run sm100emit sim "$tmp/kernel.ptx" "${block[@]}" "${@:2}" --buffer out=256 out
}

passes() {
    simulate "${@:2}"
    is "$1" "$status$stderr" 0
}

# reports CAUSE BODY [WORD...]
reports() {
    simulate "${@:2}"
    has "reports: $1" "$stderr" "$1"
}

alloc() { # COLUMNS [GROUP]
    echo "mov.b32 %u, $1; tcgen05.alloc.cta_group::${2:-1}.sync.aligned.shared::cta.b32 [slot], %u;"
    echo "ld.shared.b32 %t, [slot]; bar.warp.sync -1;"
}
free() { echo "tcgen05.dealloc.cta_group::${2:-1}.sync.aligned.b32 %t, $1;"; }
store() { echo "tcgen05.st.sync.aligned.32x32b.x1.b32 [%t+$1], {%x};"; }
load() { echo "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%u}, [%t+$1];"; }
stored="tcgen05.wait::st.sync.aligned;"
loaded="tcgen05.wait::ld.sync.aligned;"
relinquish="tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;"
meet="barrier.cluster.arrive; barrier.cluster.wait;"
await() { echo "{ again: mbarrier.try_wait.parity.shared.b64 %p, [bar], %phase; @!%p bra again; }"; }
same="setp.ne.u32 %p, %u, %x; @%p trap;"

passes "a round trip" "$(alloc 64) $(store 63) $stored $(load 63) $loaded $same $(free 64)"
reports "exits without freeing these 32 columns" "$(alloc 32)"
reports "not a power of two" "$(alloc 48)"
reports "is not allocated" "$(alloc 32) $(free 32) $(free 32)"
reports "but 64 were allocated" "$(alloc 64) $(free 32)"
reports "has relinquished" "$relinquish $(alloc 32)"
reports "more than the 32 of an earlier" "$(alloc 32) $(free 32) $(alloc 64)"
reports "free columns of tensor memory" "$(alloc 512) $(alloc 512)"
reports "all 32 threads" "$(alloc 32)" --block 1
reports "is not allocated" "$(alloc 32) $(store 32)"
reports "not this warp's 0 to 31" "$(alloc 32) $(store $((32 << 16)))"
reports "nothing has written lane 0" "$(alloc 32) $(load 0)"
reports "data race on tensor memory" "$(alloc 32) $(store 0) $(load 0)"
reports "data race on tensor memory" "$(alloc 32) $(store 0) $stored $(load 0) $(free 32)"

passes "a pair" "$(alloc 32 2) $meet $(free 32 2)" --grid 2 --cluster 2
reports "not made of pairs" "$(alloc 32 2)" --grid 3 --cluster 3
reports "already used .cta_group::2" "$(alloc 32 2) $relinquish" --grid 2 --cluster 2
reports "same instruction in the peer" "$(alloc 32 2) mov.u32 %x, %ctaid.x; setp.eq.u32 %p, %x, 0;
    @%p $(free 32 2) $meet @!%p $(free 32 2)" --grid 2 --cluster 2

product() { # INSTRUCTION-DESCRIPTOR [HIGH-WORD-OF-THE-MATRIX-DESCRIPTOR]
    echo "$(alloc 32) mov.u32 %u, tile; bfe.u32 %u, %u, 4, 14; mov.b64 %d, {%u, ${2:-0x40004040}};"
    echo "setp.ne.u32 %p, 0, 0; @%first tcgen05.mma.cta_group::1.kind::f16 [%t], %d, %d, $1, %p;"
    echo "@%first tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [bar];"
}
after="tcgen05.fence::after_thread_sync;"
m128n32=0x08080490
passes "a product" "$(product $m128n32) $(await) $after $(load 31) $loaded $(free 32)"
reports "data race on tensor memory" "$(product $m128n32) $(await) $(load 31)"
reports "is not allocated" "$(product 0x080a0490) $(await)"
reports "M must be 64 or 128" "$(product 0x10080490)"
reports "N must be" "$(product 0x08000490)"
reports "reserved for this .kind" "$(product 0xffffffff)"
reports "bit 46" "$(product $m128n32 0x40000040)"
reports "no valid swizzle" "$(product $m128n32 0xe0004040)"

cancel="@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;
    @%first clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128
        [slot], [bar];"
answer="ld.shared.b128 %answer, [slot]; fence.proxy.async; bar.warp.sync -1; xor.b32 %phase, %phase, 1;
    clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p, %answer;"
next="clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %t, %answer;"
reports "already seen a request fail" "$cancel $(await) $answer $cancel"
reports "the request failed" "$cancel $(await) $answer $next"
reports "shared memory" "$cancel $answer"

# Each tile records the CTA that ran it. A tile that ran twice would be a race.
workers=()
for seed in 0 1 2 3; do
    passes "64 tiles under seed $seed" "mov.u32 %t, %ctaid.x; mov.u32 %x, %ctaid.x; add.u32 %x, %x, 1;
        more: mad.wide.u32 %d, %t, 4, %out; @%first st.global.u32 [%d], %x;
        $cancel $(await) $answer @!%p ret; $next bra more;" \
        --grid 64 --sms 1 --shared 200000 --seed "$seed" --save out="$tmp/tiles"
    owners=$(od -An -v -tu4 -w4 "$tmp/tiles" | tr -d ' ' | sort -u)
    ok "  every tile ran" test "$(grep -cx 0 <<<"$owners")" = 0
    workers+=("$(wc -l <<<"$owners")")
done
ok "under some seeds one CTA takes every tile" test "${workers[0]}" = 1
ok "under others requests fail early, and new CTAs start" test "${workers[1]}" -gt 8
done_testing
