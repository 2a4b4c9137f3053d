/* Issuing wgmma. */
#include "emit/block_scales.h"
#include "emit/descriptor.h"
#include "emit/sm90/sm90.h"

Consumer consumer_open(Emit *e, const Kernel *k, Val first_row)
{
    const Gemm *g = k->g;
    Consumer c = {.k = k};
    c.sums = ptx_declare(e, "sum", F32, g->sm90.rows / WGMMA_ROWS * g->tile.n / 2);
    c.first_row =
        ptx_let(e, "warp_row", mad(rem(k->warp, WARPGROUP_WARPS), FRAGMENT_ROWS, first_row));
    c.descriptors[ROWS] = ptx_let(e, "row_operand", descriptor_base(k, ROWS, first_row));
    c.descriptors[COLUMNS] = ptx_let(e, "column_operand", descriptor_base(k, COLUMNS, V(0)));
    return c;
}

/* Where one MMA reads, within a stage. */
typedef struct {
    Val stage[SIDES];
    int row, column, depth;
} Source;

static Source stage_source(Emit *e, const Consumer *c, Cursor at)
{
    Source s = {0};
    s.stage[ROWS] = ptx_let(e, "rows", descriptor_stage(c->descriptors[ROWS], at));
    s.stage[COLUMNS] = ptx_let(e, "columns", descriptor_stage(c->descriptors[COLUMNS], at));
    return s;
}

static void wgmma(Emit *e, const Gemm *g, Val sums, Source s, Val accumulates)
{
    const Operand *a = &g->operands[ROWS], *b = &g->operands[COLUMNS];
    static const char *const transposes[] = {", 0, 0", ", 0, 1", ", 1, 0", ", 1, 1"};
    op(e, "wgmma.mma_async.sync.aligned.m64n$k$.f32.$.$ {$}, $, $, $, 1, 1$;", g->mma.n, g->mma.k,
       type_name(a->type), type_name(b->type), sums,
       descriptor(e, g, ROWS, s.stage[ROWS], s.row, s.depth),
       descriptor(e, g, COLUMNS, s.stage[COLUMNS], s.column, s.depth), accumulates,
       type_bits(a->type) == 16 ? transposes[2 * !a->k_major + !b->k_major] : "");
}

static Val sums_at(const Consumer *c, Source s)
{
    return slice(block_sums(c, s.row / WGMMA_ROWS), s.column / 2, c->k->g->mma.n / 2);
}

void multiply_stage(Emit *e, const Consumer *c, Cursor at, Val is_first)
{
    const Gemm *g = c->k->g;
    Source s = stage_source(e, c, at);
    LET(e, continues, negation(is_first));
    op(e, "wgmma.fence.sync.aligned;");
    for (s.depth = 0; s.depth < g->ring.k_group * g->tile.k; s.depth += g->mma.k)
        for (s.row = 0; s.row < g->sm90.rows; s.row += WGMMA_ROWS)
            for (s.column = 0; s.column < g->tile.n; s.column += g->mma.n)
                wgmma(e, g, sums_at(c, s), s, s.depth ? V(1) : continues);
    op(e, "wgmma.commit_group.sync.aligned;");
}

/* The tensor cores keep only about 14 bits of an FP8 sum, so no more than a K tile is left to them.
 */
static void multiply_k_tile(Emit *e, const Gemm *g, Val products, Source s)
{
    op(e, "wgmma.fence.sync.aligned;");
    for (int k = 0; k < g->tile.k; k += g->mma.k, s.depth += g->mma.k)
        wgmma(e, g, products, s, V(k > 0));
    op(e, "wgmma.commit_group.sync.aligned;");
}

void multiply_and_promote(Emit *e, const Consumer *c, Cursor at)
{
    const Gemm *g = c->k->g;
    Source s = stage_source(e, c, at);
    REGS(e, product, F32, g->mma.n / 2);
    for (int i = 0; i < g->ring.k_group; i++)
        for (s.row = 0; s.row < g->sm90.rows; s.row += WGMMA_ROWS)
            for (s.column = 0; s.column < g->tile.n; s.column += g->mma.n)
                SCOPE(e) {
                    s.depth = i * g->tile.k;
                    multiply_k_tile(e, g, product, s);
                    Fragment part = {product, {add(c->first_row, s.row), V(s.column)}};
                    BlockScales scales = read_scales(e, c->k, slot_scales(at, i), part);
                    op(e, "wgmma.wait_group.sync.aligned 0;");
                    add_scaled(e, g, &scales, sums_at(c, s), product);
                }
}
