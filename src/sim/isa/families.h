/* The instruction families, a file and a table each, and the hooks that the core calls. */
#ifndef SIM_FAMILIES_H
#define SIM_FAMILIES_H

#include "src/sim/core/core.h"
#include "src/sim/parse/decode.h"

extern const Opcode *const families[]; /* ends with NULL */

extern const Opcode integer_opcodes[], logic_opcodes[], real_opcodes[], compare_opcodes[];
extern const Opcode convert_opcodes[], move_opcodes[], control_opcodes[], collective_opcodes[];
extern const Opcode load_store_opcodes[], barrier_opcodes[], mbarrier_opcodes[], fence_opcodes[];
extern const Opcode copy_opcodes[], bulk_opcodes[], mma_opcodes[], wgmma_opcodes[];

/* Barriers that wait for every thread no longer wait for this warp. */
void barrier_note_exit(const Step *step);

/* Fills in each instruction's `fragments`. */
void wgmma_mark_fragments(Heap *heap, Program *program);

/* Checks the step's fragments against the wgmmas in flight. Returns false if it has blocked. */
bool wgmma_allows_registers(Step *step);

#endif
