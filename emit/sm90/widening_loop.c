#include "emit/sm90/widening_loop.h"
#include "emit/cta/descriptor.h"

static int block_count(const Gemm *g)
{
    return g->sm90.rows / WGMMA_ROWS;
}

static int registers_a_chunk(const Gemm *g)
{
    return g->widening.chunk / K_BLOCK * OPERAND_REGISTERS;
}

WideningConsumer widening_open(Emit *e, const Consumer *c, Val team)
{
    const Gemm *g = c->k->g;
    WideningConsumer w = {.c = c, .team = team};
    for (int block = 0; block < block_count(g); block++)
        w.blocks[block] = widener_open(e, c->k, add(c->first_row, block * WGMMA_ROWS));
    for (int i = 0; i < 2; i++)
        w.operands[i] = ptx_declare_operand(e, i ? "odd_weights" : "even_weights",
                                            block_count(g) * registers_a_chunk(g));
    return w;
}

void widening_begin_tile(Emit *e, const WideningConsumer *w, const Tile *tile)
{
    for (int block = 0; block < block_count(w->c->k->g); block++)
        widener_begin_tile(e, &w->blocks[block], tile);
}

int own_chunks(const Gemm *g)
{
    return g->k_group / g->k_teams * g->tile.k / g->widening.chunk;
}

/* Which of the stage's K tiles has the consumer's `nth` chunk. */
static Val k_tile_with(const WideningConsumer *w, int nth)
{
    const Gemm *g = w->c->k->g;
    return add(w->team, nth * g->widening.chunk / g->tile.k * g->k_teams);
}

static void read_chunks(Emit *e, const WideningConsumer *w, StageLoop s, int nth)
{
    const Gemm *g = w->c->k->g;
    Val i = k_tile_with(w, nth);
    for (int block = 0; block < block_count(g); block++)
        read_chunk(e, &w->blocks[block], add(slot(s.at, 0), i), mad(s.k, g->k_group, i),
                   nth * g->widening.chunk % g->tile.k);
}

static void issue_k_block(Emit *e, const Consumer *c, Val operands, Val tokens, int depth, Val adds)
{
    const Gemm *g = c->k->g;
    const Operand *b = &g->operands[COLUMNS];
    int first = depth % g->widening.chunk / K_BLOCK * OPERAND_REGISTERS;
    for (int block = 0; block < block_count(g); block++)
        for (int column = 0; column < g->tile.n; column += g->mma.n)
            op(e, "wgmma.mma_async.sync.aligned.m64n$k16.f32.$.$ {$}, {$}, $, $, 1, 1, $;",
               g->mma.n, type_name(b->format.type), type_name(b->format.type),
               slice(block_of(c, block).acc, column / 2, g->mma.n / 2),
               operand_registers(
                   e, slice(operands, block * registers_a_chunk(g) + first, OPERAND_REGISTERS)),
               descriptor(e, g, COLUMNS, tokens, column, depth), adds, !b->k_major);
}

void multiply_chunk(Emit *e, const WideningConsumer *w, StageLoop s, int nth, Val continues)
{
    const Consumer *c = w->c;
    const Gemm *g = c->k->g;
    int first = nth * g->widening.chunk % g->tile.k, each = registers_a_chunk(g);
    Val operands = w->operands[nth % 2];
    comment(e, "Chunk $", nth);
    if (nth == 0)
        read_chunks(e, w, s, 0);
    for (int block = 0; block < block_count(g); block++)
        widen(e, &w->blocks[block], first, slice(operands, block * each, each));
    if (nth + 1 < own_chunks(g))
        read_chunks(e, w, s, nth + 1);
    SCOPE(e) {
        LET(e, tokens,
            descriptor_later(g, descriptor_stage(c->descriptors[COLUMNS], s.at),
                             k_tile_with(w, nth)));
        if (!g->sm90.overlaps_chunks)
            op(e, "wgmma.wait_group.sync.aligned 0;");
        op(e, "wgmma.fence.sync.aligned;");
        for (int k = 0; k < g->widening.chunk; k += K_BLOCK)
            issue_k_block(e, c, operands, tokens, first + k, nth || k ? V(1) : continues);
        op(e, "wgmma.commit_group.sync.aligned;");
        if (g->sm90.overlaps_chunks)
            op(e, "wgmma.wait_group.sync.aligned 1;");
    }
}

void join_teams(Emit *e, const WideningConsumer *w)
{
    enum { VECTOR = 4, VECTOR_BYTES = 16 };
    const Kernel *k = w->c->k;
    Val acc = w->c->acc;
    int threads = k->g->warps.epilogue * WARP;
    comment(e, "The second team hands its sums to the first.");
    LET(e, place, mad(rem(k->thread, threads), VECTOR_BYTES, reserved(k, k->g->sm90.handover)));
    if (k->g->schedule.kind != ONE_TILE)
        op(e, "bar.sync $, $;", FIRST_TURN_BARRIER,
           2 * threads); /* the last tile's have been read */
    WHEN(e, eq(w->team, 1))
        for (int i = 0; i < acc.count; i += VECTOR)
            op(e, "st.shared.v4.f32 [$], {$};", add(place, i / VECTOR * threads * VECTOR_BYTES),
               slice(acc, i, VECTOR));
    op(e, "bar.sync $, $;", FIRST_TURN_BARRIER, 2 * threads);
    REGS(e, handed, F32, VECTOR);
    for (int i = 0; i < acc.count; i += VECTOR) {
        op(e, "ld.shared.v4.f32 {$}, [$];", handed,
           add(place, i / VECTOR * threads * VECTOR_BYTES));
        for (int j = 0; j < VECTOR; j++)
            set(e, at(acc, i + j), add(at(acc, i + j), at(handed, j)));
    }
}
