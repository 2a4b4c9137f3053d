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

Val copier_thread(const Kernel *k)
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
static Val rows_apart(const Copier *c, Val distance)
{
    return c->operand->reordered ? row_in_memory(c->k, distance) : distance;
}

static Val lines_apart(const Copier *c, int lines)
{
    return c->operand->k_major ? rows_apart(c, V(lines)) : V(lines);
}

static Val columns_apart(const Copier *c, int columns)
{
    return bytes_of(c->operand, c->operand->k_major ? V(columns) : rows_apart(c, V(columns)));
}

static bool looks_up_rows(const Operand *o)
{
    return o->gathered || o->in_parts;
}

/* Lines past the edge take the last one's index, and copy nothing. */
static Val look_up_source(Emit *e, const Copier *c, int round, Val k_tile)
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

static void look_up_sources(Emit *e, Copier *c)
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

Copier copier_open(Emit *e, const Kernel *k, const Tile *tile, Side side)
{
    const Gemm *g = k->g;
    const Operand *o = &g->operands[side];
    const CopyPlan *plan = &o->copy;
    bool is_a = side == token_side(g);
    Copier c = {k, o, .tensor = view(k->entry, o->tensor, o->format.type)};
    comment(e, "The $ come in pieces of $ bytes: $ threads to a line, $ lines at a time.",
            is_a ? "tokens" : "weights", plan->piece, plan->across, plan->down);
    Val in_line = rem(k->thread, plan->across), origin = first_own_row(k, tile, side);
    c.line = ptx_let(e, "line", quot(copier_thread(k), plan->across));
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
    Val slice_end = mul(tile->k_end, g->ring.k_group * g->tile.k);
    c.depth = g->split.ways > 1 ? ptx_let(e, "depth", min(k->depth, slice_end)) : k->depth;
    c.batch = tile->batch;
    c.origin = origin;
    look_up_sources(e, &c);
    return c;
}

/* A thread's way through one parcel. */
typedef struct {
    Parcel parcel;
    Val k_tile, along_k;          /* and what that adds to a source */
    Val lines_left, columns_left; /* from the thread's first piece to the edges */
    Val source;                   /* of the round in hand */
} Pass;

static void enter_round(Emit *e, const Pass *p, int round)
{
    const Copier *c = p->parcel.c;
    const CopyPlan *plan = &c->operand->copy;
    if (looks_up_rows(c->operand)) {
        Val row = plan->keeps_sources ? at(c->kept, round) : look_up_source(e, c, round, p->k_tile);
        set(e, p->source, add(row, p->along_k));
    } else if (round == p->parcel.first) {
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
static Val takes_part(const Copier *c, int round)
{
    const Operand *o = c->operand;
    int lines = o->lines - round * o->copy.down;
    return lines < o->copy.down ? lt(c->line, lines) : V(true);
}

static Val is_inside(const Pass *p, int round, int column)
{
    int line = round * p->parcel.c->operand->copy.down;
    return both(lt(line, p->lines_left), lt(column, p->columns_left));
}

static void copy_piece(Emit *e, const Pass *p, Val first_target, int round, int strip)
{
    const Copier *c = p->parcel.c;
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

static Val grains_of(const Parcel *parcel, int round, int strip)
{
    const CopyPlan *plan = &parcel->c->operand->copy;
    int each = plan->piece / plan->grain;
    return slice(parcel->grains, ((round - parcel->first) * plan->strips + strip) * each, each);
}

static void load_piece(Emit *e, const Pass *p, int round, int strip)
{
    const Copier *c = p->parcel.c;
    const Operand *o = c->operand;
    Val grains = grains_of(&p->parcel, round, strip);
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

static void store_parcel(Emit *e, const Parcel *parcel)
{
    const Operand *o = parcel->c->operand;
    LET(e, to, add(parcel->slot, parcel->c->target));
    for (int round = parcel->first; round < parcel->end; round++)
        for (int strip = 0; strip < o->copy.strips; strip++)
            WHEN(e, takes_part(parcel->c, round))
                op(e, "st.shared.b32 [$], $;", target_of(o, to, round, strip),
                   join_grains(grains_of(parcel, round, strip)));
}

Transit transit_open(Emit *e, const Gemm *g)
{
    int count = g->ring.transit_registers;
    return (Transit){.registers = count ? ptx_declare(e, "grain", S32, count) : V(0)};
}

void store_transit(Emit *e, Transit *t)
{
    for (int i = 0; i < t->count; i++)
        SCOPE(e)
            store_parcel(e, &t->parcels[i]);
    t->count = t->used = 0;
}

static void walk_parcel(Emit *e, const Pass *p)
{
    const Parcel *parcel = &p->parcel;
    const CopyPlan *plan = &parcel->c->operand->copy;
    LET(e, to, plan->held ? V(0) : add(parcel->slot, parcel->c->target));
    for (int round = parcel->first; round < parcel->end; round++) {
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

static void send_parcel(Emit *e, Parcel parcel, Val k_tile)
{
    const Copier *c = parcel.c;
    const Operand *o = c->operand;
    int depth = c->k->g->tile.k;
    LET(e, along_k, mul(wide(k_tile), o->k_major ? V(o->row_bytes) : mul(c->line_bytes, depth)));
    LET(e, depth_left, sub(c->depth, mul(k_tile, depth)));
    REG(e, from, U64);
    Val lines = o->k_major ? c->rows : depth_left, columns = o->k_major ? depth_left : c->rows;
    Val is_whole = both(ge(lines, o->lines), ge(columns, strip_columns(o, o->copy.strips)));
    Pass p = {parcel, k_tile, along_k, V(PLENTY), V(PLENTY), from};
    IF(e, both(o->copy.skips_tests, is_whole))
        walk_parcel(e, &p);
    ELSE(e) {
        p.lines_left = left_from(e, "lines_left", lines, c->line);
        p.columns_left = left_from(e, "columns_left", columns, c->column);
        walk_parcel(e, &p);
    }
}

/* Takes as many of the parcel's rounds as there are registers for, and at least one. */
static void make_room(Emit *e, Transit *t, Parcel *parcel)
{
    int each = parcel->c->operand->copy.held;
    if (t->used + each > t->registers.count || t->count == MAX_PARCELS)
        store_transit(e, t);
    int rounds = MIN(parcel->end - parcel->first, (t->registers.count - t->used) / each);
    parcel->end = parcel->first + MAX(rounds, 1);
    parcel->grains = slice(t->registers, t->used, rounds * each);
    t->used += rounds * each;
    t->parcels[t->count++] = *parcel;
}

void copy_part(Emit *e, Transit *t, const Copier *c, Val k_tile, Val slot, int part, int parts)
{
    const CopyPlan *plan = &c->operand->copy;
    int end = CEIL_DIV((part + 1) * plan->rounds, parts);
    for (int first = CEIL_DIV(part * plan->rounds, parts); first < end;) {
        Parcel parcel = {c, slot, .first = first, .end = end};
        if (plan->held)
            make_room(e, t, &parcel);
        SCOPE(e)
            send_parcel(e, parcel, k_tile);
        first = parcel.end;
    }
}

void arrive_after_copies(Emit *e, const Gemm *g, Val barrier)
{
    /* Stores from registers need an arrival of the thread's own, to release them. */
    bool stores =
        g->ring.transit_registers || (g->op->scale_block && !g->operands[ROWS].format.tiled);
    op(e, "cp.async.mbarrier.arrive$.shared.b64 [$];", stores ? "" : ".noinc", barrier);
    if (stores)
        arrive(e, barrier);
}
