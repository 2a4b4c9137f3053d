"""The mutants that pass, each with the reason that it must.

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
    # It only regroups the producer's lanes, which share no memory.
    ("drop", r"(Producer|Stay until).* >>> bar\.warp\.sync"),
    # The producer of a split touches no other CTA. It waits only to pair its own arrival.
    ("drop", r"in a cluster \| // Producer.* >>> barrier\.cluster\.wait"),
    # A CTA with one tile and no multicast has nobody waiting for its last stage.
    ("drop", r"in a cluster .* wgmma\.wait_group\.sync\.aligned 0; >>> \S+ mbarrier\.arrive"),
    # These two order one lane's wait, and every lane's fence, within the warp. The simulator
    # orders whole warps, so it cannot see them. Neither can a GPU: the next instruction is
    # stmatrix.sync or elect.sync, which also waits for all lanes. The ISA promises order in memory
    # only for bar.warp.sync, so they stay.
    ("drop", r"wait_group\.read \d; >>> bar\.warp\.sync"),
    ("drop", r"fence\.proxy\.async\S* >>> bar\.warp\.sync"),
    # The sums come by st.async, and have landed in shared memory, which has no cache, when the
    # phase completes. The wide scope is what the ISA asks for.
    ("narrow the scope", r"Sum the units.* >>> mbarrier\.try_wait"),
    # Every store depends on a stage, which the producer loads only after its own wait.
    ("drop", r"Consumers.* >>> griddepcontrol\.wait"),
]
