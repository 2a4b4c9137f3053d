#include "emit/sm90/wgmma.h"
#include "emit/cta/descriptor.h"
#include "emit/load/block_scales.h"

Consumer consumer_open(Emit *e, const Kernel *k, Val first_row)
{
    const Gemm *g = k->g;
    Consumer c = {.k = k};
    c.acc = ptx_declare(e, "acc", F32, g->sm90.rows / WGMMA_ROWS * g->tile.n / 2);
    /* Before 12.9, ptxas serializes MMAs whose registers may be undefined. */
    for (int i = 0; i < c.acc.count && !g->promotes; i++)
        set(e, at(c.acc, i), 0.0);
    c.first_row =
        ptx_let(e, "warp_row", mad(rem(k->warp, WARPGROUP_WARPS), FRAGMENT_ROWS, first_row));
    if (!widens(g))
        c.descriptors[ROWS] = ptx_let(e, "row_operand", descriptor_base(k, ROWS, first_row));
    c.descriptors[COLUMNS] = ptx_let(e, "column_operand", descriptor_base(k, COLUMNS, V(0)));
    return c;
}

/* Where one MMA reads, within a stage. */
typedef struct {
    PipelineState at;
    Val stage[SIDES];
    Val continues; /* the stage adds to the accumulators */
    int row, column, depth;
} Source;

static Source stage_source(Emit *e, const Consumer *c, PipelineState at)
{
    Source s = {.at = at};
    s.stage[ROWS] = ptx_let(e, "rows", descriptor_stage(c->descriptors[ROWS], at));
    s.stage[COLUMNS] = ptx_let(e, "columns", descriptor_stage(c->descriptors[COLUMNS], at));
    return s;
}

static void wgmma(Emit *e, const Consumer *c, Source s, Val acc, Val accumulates)
{
    const Gemm *g = c->k->g;
    const Operand *a = &g->operands[ROWS], *b = &g->operands[COLUMNS];
    static const char *const transposes[] = {", 0, 0", ", 0, 1", ", 1, 0", ", 1, 1"};
    op(e, "wgmma.mma_async.sync.aligned.m64n$k$.f32.$.$ {$}, $, $, $, 1, 1$;", 2 * acc.count,
       g->mma.k, type_name(a->format.type), type_name(b->format.type), acc,
       descriptor(e, g, ROWS, s.stage[ROWS], s.row, s.depth),
       descriptor(e, g, COLUMNS, s.stage[COLUMNS], s.column, s.depth), accumulates,
       g->op->transposes ? transposes[2 * !a->k_major + !b->k_major] : "");
}

static Val acc_at(const Consumer *c, Source s, int width)
{
    return slice(block_of(c, s.row / WGMMA_ROWS).acc, s.column / 2, width / 2);
}

typedef void Multiply(Emit *e, const Consumer *c, Source s, int width);

/* An MMA's width is part of the instruction, so an elastic tile branches to the one that fits. */
static void at_width(Emit *e, const Consumer *c, Source s, Multiply *multiply, int least, int most)
{
    if (least == most) {
        multiply(e, c, s, most);
        return;
    }
    int middle = (least + most) / 2 / ELASTIC_GRAIN * ELASTIC_GRAIN;
    IF(e, gt(c->tokens, middle))
        at_width(e, c, s, multiply, middle + ELASTIC_GRAIN, most);
    ELSE(e)
        at_width(e, c, s, multiply, least, middle);
}

static void at_tile_width(Emit *e, const Consumer *c, Source s, Multiply *multiply)
{
    const Gemm *g = c->k->g;
    at_width(e, c, s, multiply, g->schedule.elastic ? ELASTIC_GRAIN : g->mma.n, g->mma.n);
}

typedef void Issue(Emit *e, const Consumer *c, Source s, Val acc, Val accumulates);

/* Issues the k-blocks of so many K tiles from s.depth on, and commits them. */
static void for_k_blocks(Emit *e, const Consumer *c, Source s, int k_tiles, Issue *issue, Val acc)
{
    const Gemm *g = c->k->g;
    int first = s.depth, end = first + k_tiles * g->tile.k;
    if (!g->sm90.rolls_mmas) {
        op(e, "wgmma.fence.sync.aligned;");
        for (; s.depth < end; s.depth += g->mma.k)
            issue(e, c, s, acc, s.depth > first ? V(1) : s.continues);
        op(e, "wgmma.commit_group.sync.aligned;");
        return;
    }
    for (; s.depth < end; s.depth += g->tile.k)
        SCOPE(e) {
            VAR(e, k_block, 0);
            UNTIL(e, issued) {
                Source own = s;
                op(e, ".pragma \"nounroll\";");
                for (Side side = 0; side < SIDES; side++)
                    own.stage[side] = mad(k_block, descriptor_k_step(g, side), s.stage[side]);
                op(e, "wgmma.fence.sync.aligned;");
                issue(e, c, own, acc, s.depth > first ? V(1) : either(s.continues, gt(k_block, 0)));
                op(e, "wgmma.commit_group.sync.aligned;");
                set(e, k_block, add(k_block, 1));
                set(e, issued, eq(k_block, MMAS_A_K_TILE));
            }
        }
}

/* `acc` gives only the MMAs' width. */
static void across_tile(Emit *e, const Consumer *c, Source s, Val acc, Val accumulates)
{
    const Gemm *g = c->k->g;
    for (s.row = 0; s.row < g->sm90.rows; s.row += WGMMA_ROWS)
        for (s.column = 0; s.column < g->tile.n; s.column += g->mma.n)
            wgmma(e, c, s, acc_at(c, s, 2 * acc.count), accumulates);
}

static void accumulate(Emit *e, const Consumer *c, Source s, int width)
{
    for_k_blocks(e, c, s, c->k->g->k_group, across_tile, acc_at(c, s, width));
}

void multiply_stage(Emit *e, const Consumer *c, PipelineState at, Val is_first)
{
    Source s = stage_source(e, c, at);
    s.continues = ptx_let(e, "continues", negation(is_first));
    at_tile_width(e, c, s, accumulate);
    op(e, "wgmma.wait_group.sync.aligned $;",
       c->k->g->sm90.rolls_mmas ? c->k->g->k_group * MMAS_A_K_TILE : 1);
}

/* A stage's `nth` MMA, counting across the tile, then down it, then along K. */
static Source nth_part(const Gemm *g, Source s, int nth)
{
    int across = g->tile.n / g->mma.n, down = g->sm90.rows / WGMMA_ROWS;
    s.column = nth % across * g->mma.n;
    s.row = nth / across % down * WGMMA_ROWS;
    s.depth = nth / (across * down) * g->tile.k;
    return s;
}

/*
 * The tensor cores keep only about 14 bits of an FP8 sum, so they get no more than a K tile. With
 * registers for more than one product, the next runs while this one is added.
 */
static void promote(Emit *e, const Consumer *c, Source stage, int width)
{
    const Gemm *g = c->k->g;
    int parts = g->sm90.parts, buffers = g->sm90.products, each = width / 2, issued = 0;
    REGS(e, product, F32, buffers * each);
    for (int nth = 0; nth < parts; nth++)
        SCOPE(e) {
            for (; issued < MIN(nth + buffers, parts); issued++)
                for_k_blocks(e, c, nth_part(g, stage, issued), 1, wgmma,
                             slice(product, issued % buffers * each, each));
            Source s = nth_part(g, stage, nth);
            Fragment part = {slice(product, nth % buffers * each, each),
                             {add(c->first_row, s.row), V(s.column)}};
            BlockScales scales = read_scales(e, c->k, slot_scales(s.at, s.depth / g->tile.k), part);
            op(e, "wgmma.wait_group.sync.aligned $;", issued - nth - 1);
            add_scaled(e, g, &scales, acc_at(c, s, width), part.acc);
        }
}

void multiply_and_promote(Emit *e, const Consumer *c, PipelineState at)
{
    at_tile_width(e, c, stage_source(e, c, at), promote);
}
