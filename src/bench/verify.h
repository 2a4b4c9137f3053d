/* Checks of what was timed. Each fails with what differs. */
#pragma once

#include "src/bench/peer.h"

/* Replays a timed graph into a poisoned output, and holds that against the reference. */
Status verify_graph(BenchInputs *w, const sm100emit_kernel *kernel, CUgraphExec graph, Error *err);

/*
 * Replays a graph in which each call reads the output of the one before, where the types allow it.
 * A kernel that loads too early gets stale data there. `links` is scratch memory.
 */
Status verify_chain(BenchInputs *w, const sm100emit_kernel *kernel, DeviceBuffer *links,
                    Error *err);

/* The peer rounds more often than the reference allows, so it is held against a right kernel. */
Status verify_agreement(BenchInputs *w, const sm100emit_kernel *kernel, const Peer *peer,
                        int algorithm, Error *err);
