#include "emit/load/cp_async.h"
#include "emit/cta/parts.h"
#include "emit/ptx/convert.h"

enum { WORD_BYTES = 4, PLENTY = 1 << 20 };

Val row_in_memory(const Kernel *k, Val position)
{
    const EpiloguePlan *plan = &k->g->epilogue;
    if (!k->g->operands[weight_side(k->g)].reordered)
        return position;
    int block = plan->pair_distance;
    Val gate = mad(quot(position, 2 * block), block, rem(position, block));
    Val is_up = rem(quot(position, block), 2);
    return plan->layout == LAYOUT_HALVES ? mad(is_up, quot(k->n, 2), gate) : mad(gate, 2, is_up);
}

static Val twist(const Operand *o, Val offset)
{
    return band(shr(offset, 3), o->swizzle - 16);
}

Val swizzled(const Operand *o, Val line, Val byte)
{
    Val panel = o->panels > 1 ? quot(byte, o->swizzle) : V(0);
    Val in_line = bxor(rem(byte, o->swizzle), twist(o, mul(line, o->swizzle)));
    return mad(mad(panel, o->lines, line), o->swizzle, in_line);
}

Val cp_async_thread(const Kernel *k)
{
    return sub(k->thread, k->g->warps.producer * WARP);
}

static int elements_in(const Operand *o, int bytes)
{
    return bytes * 8 / bits_of(o);
}

static Val bytes_of(const Operand *o, Val elements)
{
    int bits = bits_of(o);
    return bits < 8 ? quot(elements, 8 / bits) : mul(elements, bits / 8);
}

/* Reordering only moves bits of a position, so it applies to a distance as it does to a row. */
static Val rows_apart(const CpAsyncLoader *c, Val distance)
{
    return c->operand->reordered ? row_in_memory(c->k, distance) : distance;
}

static Val lines_apart(const CpAsyncLoader *c, int lines)
{
    return c->operand->k_major ? rows_apart(c, V(lines)) : V(lines);
}

static Val columns_apart(const CpAsyncLoader *c, int columns)
{
    return bytes_of(c->operand, c->operand->k_major ? V(columns) : rows_apart(c, V(columns)));
}

static bool looks_up_rows(const Operand *o)
{
    return o->gathered || o->in_parts;
}

/* Lines past the edge take the last one's index, and copy nothing. */
static Val look_up_source(Emit *e, const CpAsyncLoader *c, int round, Val k_tile)
{
    const Operand *o = c->operand;
    Val line = add(c->line, round * o->copy.down);
    if (o->in_parts) {
        /* It adds 0, but stops the assembler from holding every round's address through K. */
        LET(e, position, add(add(c->origin, min(k_tile, 0)), line));
        LET(e, row, row_in_memory(c->k, position));
        return add(address_in_parts(c->k, TENSOR_B, o->format.type, c->batch, row),
                   bytes_of(o, c->column));
    }
    Val index = mad(wide(min(line, sub(c->rows, 1))), WORD_BYTES, c->indices);
    return mad(expr(e, S32, "ld.global.b32 $, [$];", index), c->line_bytes, c->source);
}

static void look_up_sources(Emit *e, CpAsyncLoader *c)
{
    const Operand *o = c->operand;
    View indices = view(c->k->entry, TENSOR_ROW_INDEX, TYPE_I32);
    if (o->gathered)
        c->indices = ptx_let(e, "indices", address_of(indices, 0, 0, c->origin));
    if (!o->copy.keeps_sources)
        return;
    c->kept = ptx_declare(e, o->gathered ? "token_row" : "weight_row", U64, o->copy.rounds);
    for (int round = 0; round < o->copy.rounds; round++)
        set(e, at(c->kept, round), look_up_source(e, c, round, V(0)));
}

CpAsyncLoader cp_async_open(Emit *e, const Kernel *k, const Tile *tile, Side side)
{
    const Gemm *g = k->g;
    const Operand *o = &g->operands[side];
    const CopyPlan *plan = &o->copy;
    bool is_a = side == token_side(g);
    CpAsyncLoader c = {k, o, .tensor = view(k->entry, o->tensor, o->format.type)};
    comment(e, "The $ come in pieces of $ bytes: $ threads to a line, $ lines at a time.",
            is_a ? "tokens" : "weights", plan->piece, plan->across, plan->down);
    Val in_line = rem(k->thread, plan->across), origin = first_own_row(k, tile, side);
    c.line = ptx_let(e, "line", quot(cp_async_thread(k), plan->across));
    c.column = ptx_let(e, "column", mul(in_line, elements_in(o, plan->piece)));
    c.target = ptx_let(e, "target", swizzled(o, c.line, mul(in_line, plan->piece)));
    c.line_bytes = ptx_let(e, "line_bytes", bytes_of(o, c.tensor.row_stride));

    Val row = looks_up_rows(o) ? V(0) : rows_apart(&c, add(origin, o->k_major ? c.line : c.column));
    c.source = ptx_let(e, "source",
                       o->k_major ? address_of(c.tensor, tile->batch, row, c.column)
                                  : address_of(c.tensor, tile->batch, c.line, row));
    bool no_edge = !is_a && is_constant(k->n) && k->n.k % cluster_span(g, side) == 0 &&
                   o->bytes == o->rows * o->row_bytes;
    c.rows = ptx_let(e, "rows", no_edge ? V(PLENTY) : sub(is_a ? tile->token_end : k->n, origin));
    Val slice_end = mul(tile->k_end, g->k_group * g->tile.k);
    c.depth = g->split.ways > 1 ? ptx_let(e, "depth", min(k->depth, slice_end)) : k->depth;
    if (o->format.type == TYPE_BF12)
        c.depth = ptx_let(e, "code_bytes", mul(cdiv(c.depth, BF12_RUN), BF12_RUN_BYTES));
    c.batch = tile->batch;
    c.origin = origin;
    look_up_sources(e, &c);
    return c;
}

/* A thread's way through one pending copy. */
typedef struct {
    PendingCopy pending;
    Val k_tile, along_k;          /* and what that adds to a source */
    Val lines_left, columns_left; /* from the thread's first piece to the edges */
    Val source;                   /* of the round in hand */
} CopyWalk;

static void enter_round(Emit *e, const CopyWalk *p, int round)
{
    const CpAsyncLoader *c = p->pending.c;
    const CopyPlan *plan = &c->operand->copy;
    if (looks_up_rows(c->operand)) {
        Val row = plan->keeps_sources ? at(c->kept, round) : look_up_source(e, c, round, p->k_tile);
        set(e, p->source, add(row, p->along_k));
    } else if (round == p->pending.first) {
        Val start = add(c->source, p->along_k);
        set(e, p->source, mad(lines_apart(c, round * plan->down), c->line_bytes, start));
    } else {
        /* The order of rows repeats, so the assembler has few different steps to keep. */
        int before = (round - 1) * plan->down % FRAGMENT_ROWS;
        Val step = sub(lines_apart(c, before + plan->down), lines_apart(c, before));
        set(e, p->source, mad(step, c->line_bytes, p->source));
    }
}

static int strip_columns(const Operand *o, int strip)
{
    return elements_in(o, strip * o->copy.across * o->copy.piece);
}

/* `first` is the address of the thread's first piece in the slot. */
static Val target_of(const Operand *o, Val first, int round, int strip)
{
    int down = round * o->copy.down * o->swizzle;
    int across = strip * o->copy.across * o->copy.piece * o->lines;
    return add(bxor(first, twist(o, V(down))), o->offset + down + across);
}

/* The last round may have more threads than the tile has lines. */
static Val takes_part(const CpAsyncLoader *c, int round)
{
    const Operand *o = c->operand;
    int lines = o->lines - round * o->copy.down;
    return lines < o->copy.down ? lt(c->line, lines) : V(true);
}

static Val is_inside(const CopyWalk *p, int round, int column)
{
    int line = round * p->pending.c->operand->copy.down;
    return both(lt(line, p->lines_left), lt(column, p->columns_left));
}

static void copy_piece(Emit *e, const CopyWalk *p, Val first_target, int round, int strip)
{
    const CpAsyncLoader *c = p->pending.c;
    const Operand *o = c->operand;
    int piece = o->copy.piece, column = strip_columns(o, strip);
    Val inside = is_inside(p, round, column), limit = negation(inside);
    if (o->copy.ragged && !is_constant(p->columns_left)) {
        Val columns = min(sub(p->columns_left, column), elements_in(o, piece));
        limit = choose(inside, bytes_of(o, columns), 0);
    }
    WHEN(e, takes_part(c, round))
        op(e, "cp.async.$.shared.global.L2::256B [$], [$], $$$;", piece == 16 ? "cg" : "ca",
           target_of(o, first_target, round, strip), add(p->source, columns_apart(c, column)),
           piece, is_constant(limit) ? "" : ", ", is_constant(limit) ? V("") : limit);
}

static Val grains_of(const PendingCopy *pending, int round, int strip)
{
    const CopyPlan *plan = &pending->c->operand->copy;
    int each = plan->piece / plan->grain;
    return slice(pending->grains, ((round - pending->first) * plan->strips + strip) * each, each);
}

static void load_piece(Emit *e, const CopyWalk *p, int round, int strip)
{
    const CpAsyncLoader *c = p->pending.c;
    const Operand *o = c->operand;
    Val grains = grains_of(&p->pending, round, strip);
    for (int i = 0; i < grains.count; i++) {
        int column = strip_columns(o, strip) + elements_in(o, i * o->copy.grain);
        Val inside = both(takes_part(c, round), is_inside(p, round, column));
        if (!is_constant(inside))
            set(e, at(grains, i), 0);
        WHEN(e, inside)
            op(e, "ld.global.L2::256B.u$ $, [$];", 8 * o->copy.grain, at(grains, i),
               add(p->source, columns_apart(c, column)));
    }
}

static void store_pending(Emit *e, const PendingCopy *pending)
{
    const Operand *o = pending->c->operand;
    LET(e, to, add(pending->slot, pending->c->target));
    for (int round = pending->first; round < pending->end; round++)
        for (int strip = 0; strip < o->copy.strips; strip++)
            WHEN(e, takes_part(pending->c, round))
                op(e, "st.shared.b32 [$], $;", target_of(o, to, round, strip),
                   join_grains(grains_of(pending, round, strip)));
}

RegisterStage register_stage_open(Emit *e, const Gemm *g)
{
    int count = g->pipeline.staged_registers;
    return (RegisterStage){.registers = count ? ptx_declare(e, "grain", S32, count) : V(0)};
}

void flush_registers(Emit *e, RegisterStage *t)
{
    for (int i = 0; i < t->count; i++)
        SCOPE(e)
            store_pending(e, &t->copies[i]);
    t->count = t->used = 0;
}

static void walk_pending(Emit *e, const CopyWalk *p)
{
    const PendingCopy *pending = &p->pending;
    const CopyPlan *plan = &pending->c->operand->copy;
    LET(e, to, plan->held ? V(0) : add(pending->slot, pending->c->target));
    for (int round = pending->first; round < pending->end; round++) {
        enter_round(e, p, round);
        for (int strip = 0; strip < plan->strips; strip++)
            if (plan->held)
                load_piece(e, p, round, strip);
            else
                copy_piece(e, p, to, round, strip);
    }
}

/* An extent that is constant has no edge to find. */
static Val left_from(Emit *e, const char *name, Val extent, Val position)
{
    return is_constant(extent) ? extent : ptx_let(e, name, sub(extent, position));
}

static void send_pending(Emit *e, PendingCopy pending, Val k_tile)
{
    const CpAsyncLoader *c = pending.c;
    const Operand *o = c->operand;
    int depth = (int)stored_length(o->format.type, c->k->g->tile.k);
    LET(e, along_k, mul(wide(k_tile), o->k_major ? V(o->row_bytes) : mul(c->line_bytes, depth)));
    LET(e, depth_left, sub(c->depth, mul(k_tile, depth)));
    REG(e, from, U64);
    Val lines = o->k_major ? c->rows : depth_left, columns = o->k_major ? depth_left : c->rows;
    Val is_whole = both(ge(lines, o->lines), ge(columns, strip_columns(o, o->copy.strips)));
    CopyWalk p = {pending, k_tile, along_k, V(PLENTY), V(PLENTY), from};
    IF(e, both(o->copy.skips_tests, is_whole))
        walk_pending(e, &p);
    ELSE(e) {
        p.lines_left = left_from(e, "lines_left", lines, c->line);
        p.columns_left = left_from(e, "columns_left", columns, c->column);
        walk_pending(e, &p);
    }
}

/* Takes as many of the pending copy's rounds as there are registers for, and at least one. */
static void make_room(Emit *e, RegisterStage *t, PendingCopy *pending)
{
    int each = pending->c->operand->copy.held;
    if (t->used + each > t->registers.count || t->count == MAX_PENDING)
        flush_registers(e, t);
    int rounds = MIN(pending->end - pending->first, (t->registers.count - t->used) / each);
    pending->end = pending->first + MAX(rounds, 1);
    pending->grains = slice(t->registers, t->used, rounds * each);
    t->used += rounds * each;
    t->copies[t->count++] = *pending;
}

void copy_part(Emit *e, RegisterStage *t, const CpAsyncLoader *c, Val k_tile, Val slot, int part,
               int parts)
{
    const CopyPlan *plan = &c->operand->copy;
    int end = CEIL_DIV((part + 1) * plan->rounds, parts);
    for (int first = CEIL_DIV(part * plan->rounds, parts); first < end;) {
        PendingCopy pending = {c, slot, .first = first, .end = end};
        if (plan->held)
            make_room(e, t, &pending);
        SCOPE(e)
            send_pending(e, pending, k_tile);
        first = pending.end;
    }
}

void arrive_after_copies(Emit *e, const Gemm *g, Val barrier)
{
    /* Stores from registers need an arrival of the thread's own, to release them. */
    bool stores =
        g->pipeline.staged_registers || (g->op->scale_block && !g->operands[ROWS].format.tiled);
    op(e, "cp.async.mbarrier.arrive$.shared.b64 [$];", stores ? "" : ".noinc", barrier);
    if (stores)
        arrive(e, barrier);
}
