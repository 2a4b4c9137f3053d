/* Shared-memory matrix descriptors, which wgmma and tcgen05.mma read their operands through. */
#pragma once

#include "emit/cta/pipeline.h"

/* A descriptor's low word for the pipeline's first slot, from `first_row` of the operand on. */
Val descriptor_base(const Kernel *k, Side side, Val first_row);

/* That word for the first K tile of the state's stage. */
Val descriptor_stage(Val base, PipelineState at);

/* What one k-block adds to that word, within a K tile of one panel along K. */
int descriptor_k_step(const Gemm *g, Side side);

/* The whole descriptor, `row` rows and `depth` values of k further into the stage. */
Val descriptor(Emit *e, const Gemm *g, Side side, Val stage, int row, int depth);

/* For rows of 16 bytes, one after another: a shared address as a low word, and the whole. */
Val descriptor_address(Val address);
Val unswizzled_descriptor(Emit *e, const Gemm *g, Val low, int offset);

/* So many K tiles further into the stage. */
Val descriptor_later(const Gemm *g, Val stage, Val k_tiles);
