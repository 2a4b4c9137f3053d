#include "emit/sm80/mma.h"
#include "emit/load/cp_async.h"

/* One ldmatrix reads a block of 16 rows by a k-block, as four matrices of 8 lines of 16 bytes. */
enum { BLOCK_ROWS = 16, BLOCK_REGISTERS = 4, MATRIX_LINES = 8, LINE_BYTES = 16 };

static int warp_extent(const Gemm *g, Side side)
{
    return side == ROWS ? g->sm80.rows : g->warps.columns;
}

/*
 * Moving along a line changes the swizzle, and moving down by whole matrices does not. So a lane
 * keeps one place for each k-block if lines are rows, and one for each block if they are not.
 */
static Val find_places(Emit *e, const Kernel *k, Side side, Val corner)
{
    const Gemm *g = k->g;
    const Operand *o = &g->operands[side];
    Val odd = rem(quot(k->lane, MATRIX_LINES), 2), late = quot(k->lane, 2 * MATRIX_LINES);
    Val row = mad(side == ROWS ? odd : late, MATRIX_LINES, corner);
    Val half_block = side == ROWS ? late : odd;
    int count = o->k_major ? k_blocks_in_tile(g) : CEIL_DIV(warp_extent(g, side), BLOCK_ROWS);
    Val places = ptx_declare(e, side == ROWS ? "row_place" : "column_place", S32, count);
    SCOPE(e) {
        LET(e, line,
            add(rem(k->lane, MATRIX_LINES), o->k_major ? row : mul(half_block, MATRIX_LINES)));
        LET(e, byte,
            o->k_major ? mul(half_block, LINE_BYTES) : mul(row, LINE_BYTES / MATRIX_LINES));
        for (int i = 0; i < count; i++)
            set(e, at(places, i), swizzled(o, line, add(byte, i * 2 * LINE_BYTES)));
    }
    return places;
}

WarpMma warp_mma_open(Emit *e, const Kernel *k)
{
    static const char *const names[SIDES][2] = {{"even_rows", "odd_rows"},
                                                {"even_columns", "odd_columns"}};
    const Gemm *g = k->g;
    const Sm80 *plan = &g->sm80;
    int down = g->tile.m / plan->rows;
    WarpMma m = {.k = k};
    m.acc = ptx_declare(e, "acc", F32, plan->rows * g->warps.columns / WARP);
    m.products = g->promotes ? ptx_declare(e, "product", F32, m.acc.count) : m.acc;
    m.corner[ROWS] = ptx_let(e, "warp_row", mul(rem(k->warp, down), plan->rows));
    m.corner[COLUMNS] = ptx_let(e, "warp_column", mul(quot(k->warp, down), g->warps.columns));
    for (Side side = 0; side < SIDES; side++) {
        int registers = warp_extent(g, side) * BLOCK_REGISTERS / BLOCK_ROWS;
        if (!g->operands[side].format.widened)
            m.places[side] = find_places(e, k, side, m.corner[side]);
        for (int i = 0; i < 2; i++)
            m.fragments[side][i] = ptx_declare(e, names[side][i], S32, registers);
    }
    for (int block = 0; block < widened_blocks(g); block++)
        m.wideners[block] = widener_open(e, k, add(m.corner[ROWS], block * BLOCK_ROWS));
    return m;
}

static void load_side(Emit *e, const WarpMma *m, Side side, Val slot, int k_block)
{
    const Operand *o = &m->k->g->operands[side];
    Val fragments = m->fragments[side][k_block % 2];
    REG(e, from, S32);
    for (int block = 0; block * BLOCK_REGISTERS < fragments.count; block++) {
        int first = block * BLOCK_REGISTERS, count = MIN(fragments.count - first, BLOCK_REGISTERS);
        int lines = (o->k_major ? block : k_block) * 2 * MATRIX_LINES;
        if (!o->k_major || block == 0)
            set(e, from, add(slot, at(m->places[side], o->k_major ? k_block : block)));
        op(e, "ldmatrix.sync.aligned.m8n8.x$$.shared.b16 {$}, [$];", count,
           o->k_major ? "" : ".trans", slice(fragments, first, count),
           add(from, o->offset + lines * o->swizzle));
    }
}

void load_fragments(Emit *e, const WarpMma *m, Val stage, int k_block)
{
    const Gemm *g = m->k->g;
    int k_blocks = k_blocks_in_tile(g);
    SCOPE(e)
        for (Side side = 0; side < SIDES; side++)
            if (!g->operands[side].format.widened)
                load_side(e, m, side, add(stage, k_block / k_blocks * g->pipeline.tile_bytes),
                          k_block % k_blocks);
}

void widen_fragments(Emit *e, const WarpMma *m, PipelineState at, Val k_stage, int k_block)
{
    const Gemm *g = m->k->g;
    int i = k_block / k_blocks_in_tile(g), depth = k_block * K_BLOCK % g->tile.k;
    for (int block = 0; block < widened_blocks(g); block++) {
        if (depth % g->widening.chunk == 0)
            read_chunk(e, &m->wideners[block], slot(at, i), mad(k_stage, g->k_group, i), depth);
        widen(e, &m->wideners[block], depth,
              slice(m->fragments[ROWS][k_block % 2], block * BLOCK_REGISTERS, BLOCK_REGISTERS));
    }
}

/* Columns are walked to and fro, so that each MMA shares an operand with the one before. */
void multiply_fragments(Emit *e, const WarpMma *m, int k_block)
{
    const Gemm *g = m->k->g;
    int columns = g->warps.columns / g->mma.n;
    bool starts_afresh = g->promotes && k_block % k_blocks_in_tile(g) == 0;
    for (int block = 0; block < g->sm80.rows / g->mma.m; block++)
        for (int i = 0; i < columns; i++) {
            int column = block % 2 ? columns - 1 - i : i;
            Val result = slice(m->products, 4 * (block * columns + column), 4);
            op(e, "mma.sync.aligned.m16n8k$.row.col.f32.$.$.f32 {$}, {$}, {$}, {$};", g->mma.k,
               type_name(g->operands[widens(g) ? COLUMNS : ROWS].format.type),
               type_name(g->operands[COLUMNS].format.type), result,
               slice(m->fragments[ROWS][k_block % 2], 4 * block, 4),
               slice(m->fragments[COLUMNS][k_block % 2], 2 * column, 2),
               starts_afresh ? list(e, VALS(0.0, 0.0, 0.0, 0.0)) : result);
        }
}

void promote(Emit *e, const WarpMma *m, const BlockScales *scales)
{
    const Gemm *g = m->k->g;
    for (int block = 0; g->promotes && block < g->sm80.rows / FRAGMENT_ROWS; block++) {
        Val acc = acc_rows(m, block).acc;
        add_scaled(e, g, &scales[block], acc, slice(m->products, block * acc.count, acc.count));
    }
}
