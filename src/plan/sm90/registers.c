#include "src/plan/sm90/registers.h"

enum { WORKING_REGISTERS = 32 }; /* beside its accumulators */

int sm90_registers(const Planning *p, bool swapped, int consumer_rows, int columns, int mma_columns,
                   bool defers)
{
    const Config *c = p->config;
    bool has_elements = p->terms.has_elements;
    int sums = consumer_rows / WGMMA_ROWS * columns / 2;
    int partial = promotes_fp8(p) ? mma_columns / 2 : 0;
    int held = sums * type_bits(c->c_type) / (epilogue_is_gated(c->epilogue) ? 64 : 32);
    /* Along the columns, block scales vary with each token, and with weights now and then. */
    bool few_scales = columns % 32 == 0 && !epilogue_is_gated(c->epilogue);
    if (has_f32_blocks(p->a) && (swapped || !few_scales))
        partial += mma_columns / 4;
    /* The epilogue's loads take over the registers that the main loop has finished with. */
    int loaded = 16 * (p->terms.vectors[0] + (has_elements && !defers));
    if (c->atomics) /* each token has a weight and an address of its own */
        sums += swapped ? 72 : 40;
    if (defers && has_elements) /* which waits in the registers of the held outputs */
        return sums + held + MAX(partial, 2 * loaded) + WORKING_REGISTERS;
    return sums + MAX(partial + (defers ? held : 0), loaded) + WORKING_REGISTERS;
}

/* ptxas wants each MMA to fit in the registers that a thread has before setmaxnreg. */
bool sm90_mma_fits(int mma_columns, int consumers, int ctas_per_sm)
{
    int at_entry = registers_each((consumers + 1) * WARPGROUP_WARPS, ctas_per_sm);
    return mma_columns / 2 + WORKING_REGISTERS <= at_entry;
}

int sm90_register_limit(int consumers, int ctas_per_sm, int producer_registers)
{
    int groups = consumers + 1, each = registers_each(groups * WARPGROUP_WARPS, ctas_per_sm);
    return MIN((each / 8 * 8 * groups - producer_registers) / consumers / 8 * 8, 256);
}
