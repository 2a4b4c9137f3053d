/* The instruction families, a file and a table each. */
#pragma once

#include "src/sim/core/core.h"
#include "src/sim/parse/decode.h"

extern const Opcode integer_opcodes[], logic_opcodes[], real_opcodes[], compare_opcodes[];
extern const Opcode convert_opcodes[], move_opcodes[], control_opcodes[], collective_opcodes[];
extern const Opcode load_store_opcodes[], barrier_opcodes[], mbarrier_opcodes[], fence_opcodes[];
extern const Opcode copy_opcodes[], bulk_opcodes[], mma_opcodes[], wgmma_opcodes[];

/* Fills in each instruction's `fragments` and `admits`. */
void wgmma_mark_fragments(Heap *heap, Program *program);
