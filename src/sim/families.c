/* Every family of instructions, for the parser. */
#include "src/sim/isa/families.h"
#include "src/sim/tensor_core5/tcgen05.h"

const Opcode *const families[] = {
    integer_opcodes,
    logic_opcodes,
    real_opcodes,
    compare_opcodes,
    convert_opcodes,
    move_opcodes,
    control_opcodes,
    collective_opcodes,
    load_store_opcodes,
    barrier_opcodes,
    mbarrier_opcodes,
    fence_opcodes,
    copy_opcodes,
    bulk_opcodes,
    mma_opcodes,
    wgmma_opcodes,
    tcgen05_opcodes,
    launch_control_opcodes,
    NULL,
};

void families_review(Heap *heap, Program *program)
{
    wgmma_mark_fragments(heap, program);
}
