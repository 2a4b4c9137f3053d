"""The mutants that pass, each with the reason.

An entry is two patterns: the change, and the place. A place reads
"kernel | the section's comment | the synchronization before >>> the instruction <<< the one after".
"""

HARMLESS = [
    # A prefetch changes nothing, however many lanes ask for it.
    ("elect every lane", r"Set-up.*\|  >>> elect"),
    # In a cluster, fence.mbarrier_init and the cluster's barrier publish the mbarriers on their
    # own. Without one, the CTA's barrier does.
    ("drop", r"fence\.mbarrier_init.* >>> bar\.sync 0; <<< barrier\.cluster\.arrive"),
    ("drop", r">>> fence\.mbarrier_init.* <<< bar\.sync 0"),
    # It only regroups the lanes of a warp in which one thread did all the work.
    (
        "drop",
        r"// (Producer|Tell the|Stay until|MMA warp|Scheduler|The next|Weights).* >>> bar\.warp",
    ),
    # All lanes have read where their tile lies before the warp's wgmma, which waits for them all,
    # and so before one lane releases the stage.
    ("drop", r"// (Consumers|Clear|The shuffle).*try_wait.* >>> bar\.warp\.sync"),
    # Here every lane has read its scales before the wait for the last product, which they all join.
    ("drop", r"sm90 block scales.*wgmma\.wait_group\S* 0; >>> bar\.warp\.sync"),
    # And here each has read its codes before the wait that follows.
    ("drop", r"sm90 narrow.* >>> bar\.warp\.sync.* <<< wgmma\.wait_group"),
    # The warps that widen have waited for the same stage, and the MMA warp waits for them. The
    # fence is for tokens that threads copy; here they copy only scales.
    ("drop", r"narrow weights \| // MMA warp.* >>> mbarrier\.try_wait.* <<< fence\.proxy"),
    ("drop", r"narrow weights \| // MMA warp.* >>> fence\.proxy"),
    # After two totals in turn, each one's barrier stands between the other's reads and next writes.
    ("drop", r"// The row's scale \| bar\.sync 0; >>> bar\.sync 0"),
    # The producer of a split touches no other CTA. It waits only to pair its own arrival.
    ("drop", r"in a cluster \| // (Producer|Tell).* >>> barrier\.cluster\.wait"),
    # A CTA with one tile and no multicast has nobody waiting for its last stage.
    ("drop", r"in a cluster .* wgmma\.wait_group\.sync\.aligned 0; >>> \S+ mbarrier\.arrive"),
    # The next store is stmatrix.sync, which also waits for the lane that waited.
    ("drop", r"wait_group\.read \d; >>> bar\.warp\.sync"),
    # The sums come by st.async, and have landed in shared memory, which has no cache, when the
    # phase completes. The wide scope is what the ISA asks for.
    ("narrow the scope", r"Sum the units.* >>> mbarrier\.try_wait"),
    # Every store depends on a stage, which the producer loads only after its own wait.
    ("drop", r"(Consumers|The shuffle).* >>> griddepcontrol\.wait"),
    # Without a cluster, the barrier after the allocation publishes the mbarriers as well.
    ("drop", r"sm100 single.*Set-up.* >>> bar\.sync 0"),
    # Allocating and freeing are synchronous, and the epilogue has fenced its own loads. These are
    # precautions beyond the ISA's patterns, and assemble to nothing.
    ("drop", r"// (TMEM|Teardown).* >>> tcgen05\.fence"),
    # Either of the MMA warp's fences orders its MMAs after the wait for the accumulator. The
    # wait for a stage concerns only shared memory.
    ("drop", r"// MMA warp.* >>> tcgen05\.fence::after"),
    # tcgen05.wait::ld has already waited for every lane's load. This orders only their fences.
    ("drop", r"fence::before_thread_sync; >>> bar\.warp\.sync"),
    # Some roles' reads of the reply also pass another role's proxy fence before the slot is reused.
    ("drop", r"// The next tile.* >>> fence\.proxy\.async"),
    # Without multicast the last stages come back from the CTA's own MMAs, before the epilogue
    # gets its accumulators.
    (".*", r"sm100 (single|split-K).*// Stay until.* >>> .*(try_wait|phase)"),
    # A CTA with one tile never hands its accumulator back, so nothing uses that barrier.
    (".*", r"(sm100 split-K|pair, unaligned).* >>> mbarrier\.init\S* \S+ (8|16); <<< fence"),
    # This barrier says that the peers' stages may take partial sums. A CTA's warps all arrive
    # after the same last MMA, so any one of them says it.
    ("lower the count", r"in a cluster.* >>> mbarrier\.init.* <<< .*expect_tx"),
    # The pipeline does not come round again to the stage that a CTA with one tile uses last.
    ("raise the count", r"sm90 split-K in a cluster.* >>> mbarrier\.init.* 4; <<< \S+init.* [^4];"),
    # Every copy that was started has already been waited for, as part of its stage.
    ("drop", r">>> cp\.async\.wait_all"),
    # The warp's lanes do nothing after it.
    ("drop", r"cp\.async\.wait_all; >>> bar\.warp\.sync"),
]
