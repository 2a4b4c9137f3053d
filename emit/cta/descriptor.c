#include "emit/cta/descriptor.h"

enum {
    UNIT = 16,              /* bytes that addresses and strides are counted in */
    ADDRESS_MASK = 0x3FFFF, /* above it, a shared address holds the CTA's rank */
    LEADING_STRIDE_SHIFT = 16,
    /* In the high word: */
    VERSION_SHIFT = 14,
    SWIZZLE_SHIFT = 30,
};

static int row_bytes(const Operand *o)
{
    return o->k_major ? o->swizzle : o->lines * bits_of(o) / 8;
}

Val descriptor_address(Val address)
{
    return quot(band(address, ADDRESS_MASK), UNIT);
}

Val unswizzled_descriptor(Emit *e, const Gemm *g, Val low, int offset)
{
    return expr(e, U64, "mov.b64 $, {$, $};", add(low, offset / UNIT),
                8 | g->op->descriptor_version << VERSION_SHIFT);
}

Val descriptor_base(const Kernel *k, Side side, Val first_row)
{
    const Operand *o = &k->g->operands[side];
    int panel_stride = o->k_major ? UNIT : o->lines * o->swizzle; /* unused if K-major */
    Val base = descriptor_address(k->smem);
    int constant = o->offset / UNIT + (panel_stride / UNIT << LEADING_STRIDE_SHIFT);
    return mad(first_row, row_bytes(o) / UNIT, add(base, constant));
}

Val descriptor_stage(Val base, PipelineState at)
{
    return mad(at.stage, quot(at.k->stage_bytes, UNIT), base);
}

Val descriptor_later(const Gemm *g, Val stage, Val k_tiles)
{
    return mad(k_tiles, g->pipeline.tile_bytes / UNIT, stage);
}

int descriptor_k_step(const Gemm *g, Side side)
{
    const Operand *o = &g->operands[side];
    return (o->k_major ? o->row_bytes / MMAS_A_K_TILE : g->mma.k * o->swizzle) / UNIT;
}

Val descriptor(Emit *e, const Gemm *g, Side side, Val stage, int row, int depth)
{
    const Operand *o = &g->operands[side];
    int k = depth % g->tile.k, k_bytes = k * bits_of(o) / 8;
    int within = o->k_major ? k_bytes / o->swizzle * o->lines * o->swizzle + k_bytes % o->swizzle
                            : k * o->swizzle;
    int offset = depth / g->tile.k * g->pipeline.tile_bytes + row * row_bytes(o) + within;

    int64_t swizzle_code = o->swizzle == 128 ? 1 : o->swizzle == 64 ? 2 : 3;
    int64_t high = 8 * o->swizzle / UNIT | swizzle_code << SWIZZLE_SHIFT |
                   g->op->descriptor_version << VERSION_SHIFT;
    return expr(e, U64, "mov.b64 $, {$, $};", add(stage, offset / UNIT), high);
}
