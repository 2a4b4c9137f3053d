#include "emit/load/tma.h"
#include "emit/cta/parts.h"
#include "emit/scheduler/elastic.h"

/* Which of the side's sharers this CTA is. */
static Val own_turn(const Kernel *k, Side side)
{
    return side == ROWS ? k->place[COLUMNS] : quot(k->place[ROWS], k->g->cta_group);
}

Val is_sender(const Operand *o, Val sharer)
{
    return o->senders < o->sharers ? lt(sharer, o->senders) : V(true);
}

Val arrivals_when_empty(const Kernel *k)
{
    const PipelinePlan *pipeline = &k->g->pipeline;
    Val arrivals = V(pipeline->empty_arrivals);
    for (Side side = 0; side < SIDES; side++) {
        const Operand *o = &k->g->operands[side];
        if (o->sharers > 1)
            arrivals = add(arrivals, choose(is_sender(o, own_turn(k, side)),
                                            (o->sharers - 1) * pipeline->sharer_arrivals, 0));
    }
    return arrivals;
}

Val sharers_mask(const Kernel *k, Side side, int count)
{
    const Gemm *g = k->g;
    int apart = side == ROWS ? g->cluster.m : g->cta_group, pattern = 0;
    for (int i = 0; i < count; i++)
        pattern |= 1 << i * apart;
    Val lowest = side == ROWS ? rank_at(k, k->place[ROWS], V(0))
                              : rank_at(k, rem(k->place[ROWS], g->cta_group), k->place[COLUMNS]);
    return shl(pattern, lowest);
}

/*
 * A box that reaches past M takes the last rows by the edge map. One that lies wholly past M does
 * too: nobody uses those rows, but its sharers keep in step with us by waiting for them.
 */
static void stop_at_edge(Emit *e, const Kernel *k, TmaLoader *l)
{
    int box = l->operand->box_lines, boxes = l->operand->senders;
    LET(e, edge_row, mul(quot(sub(k->m, 1), box), box));
    LET(e, own_row, add(l->first_row, l->first_line));
    Val whole_boxes = min(quot(max(sub(edge_row, l->first_row), 0), box), boxes);
    Val rows_short = mul(sub(boxes, whole_boxes), sub(add(edge_row, box), k->m));
    l->bytes_short = ptx_let(e, "bytes_short", mul(rows_short, l->operand->row_bytes));
    l->maps[0] =
        ptx_let(e, "token_map",
                choose(lt(own_row, edge_row), l->maps[0], param(e, k->entry, "a_edge_map")));
    l->first_row = ptx_let(e, "token_row", sub(min(own_row, edge_row), l->first_line));
}

static void stop_with_tile(Emit *e, const Tile *tile, TmaLoader *l)
{
    const Operand *o = l->operand;
    l->lines = ptx_let(e, "token_lines", elastic_lines(o, sub(tile->token_end, l->first_row)));
    l->bytes_short = ptx_let(e, "bytes_short", mul(sub(o->lines, l->lines), o->row_bytes));
}

TmaLoader tma_loader(Emit *e, const Kernel *k, const Tile *tile, Side side)
{
    const Gemm *g = k->g;
    const Operand *o = &g->operands[side];
    bool is_a = side == token_side(g);
    TmaLoader l = {.g = g, .operand = o};
    for (int i = 0; i < (o->in_parts ? g->parts.count : 1); i++) {
        Tensor tensor = tensor_part(o->tensor, i);
        Val step = tensor_param(e, k->entry, tensor, "_batch_step");
        l.maps[i] = tensor_param(e, k->entry, tensor, "_map");
        l.batches[i] = ptx_let(e, is_a ? "a_batch" : "b_batch", mul(tile->batch, step));
    }

    l.first_row = first_own_row(k, tile, side);
    Val sharer = own_turn(k, side);
    l.sends = is_sender(o, sharer);
    if (o->senders > 1)
        l.first_line = ptx_let(e, "first_line",
                               mul(sharer, o->elastic ? o->box_lines : o->lines / o->senders));
    if (o->elastic)
        stop_with_tile(e, tile, &l);
    if (o->has_edge_map)
        stop_at_edge(e, k, &l);
    if (o->sharers > 1)
        l.receivers = ptx_let(e, "receivers",
                              expr(e, B16, "cvt.u16.u32 $, $;", sharers_mask(k, side, o->sharers)));
    if (o->evict_first)
        l.policy = ptx_let(e, "read_once",
                           expr(e, U64, "createpolicy.fractional.L2::evict_first.b64 $, 1.0;"));
    return l;
}

static int rank_of(const TmaLoader *l)
{
    return l->operand->reordered ? 5 : l->operand->box_spans_panels ? 4 : 3;
}

/* Of a value for each part of the operand, the one for the box at this line. */
static Val for_box(const TmaLoader *l, Val line, const Val values[MAX_B_PARTS])
{
    return l->operand->in_parts ? of_part(&l->g->parts, add(l->first_row, line), values)
                                : values[0];
}

/* Where the box at this panel and line of a K tile lies in the tensor map. */
static Val coordinates(Emit *e, const TmaLoader *l, Val k_tile, int panel, Val line)
{
    const Operand *o = l->operand;
    int bytes = MAX(bits_of(o) / 8, 1), within = panel * o->swizzle / bytes;
    const int *begin = l->g->parts.begin;
    Val k = mul(k_tile, o->row_bytes / bytes), batch = for_box(l, line, l->batches);
    if (!o->k_major)
        return list(e, VALS(add(l->first_row, within), add(k, line), batch));
    Val row =
        sub(add(l->first_row, line), for_box(l, line, (Val[]){V(0), V(begin[1]), V(begin[2])}));
    if (o->box_spans_panels)
        return list(e, VALS(0, row, mul(k_tile, o->panels), batch));
    if (o->reordered)
        return list(e,
                    VALS(add(k, within), 0, 0, quot(row, 2 * l->g->epilogue.pair_distance), batch));
    return list(e, VALS(add(k, within), row, batch));
}

static void load_box(Emit *e, const TmaLoader *l, Val target, Val map, Val box, Val barrier)
{
    const Operand *o = l->operand;
    Val operands[] = {l->receivers, l->policy};
    int first = o->sharers == 1, count = 1 + o->evict_first - first;
    op(e,
       "cp.async.bulk.tensor.$d.shared::cluster.global.mbarrier::complete_tx::bytes$$$"
       " [$], [$, {$}], [$]$$;",
       rank_of(l), o->sharers > 1 ? ".multicast::cluster" : "",
       l->g->cta_group == 2 ? ".cta_group::2" : "", o->evict_first ? ".L2::cache_hint" : "", target,
       map, box, barrier, count ? ", " : "", count ? list(e, count, operands + first) : V(""));
}

/* With no barrier, the boxes go only as far as L2. */
static void for_each_box(Emit *e, const TmaLoader *l, Val k_tile, Val slot, const Val *barrier)
{
    const Operand *o = l->operand;
    WHEN(e, l->sends)
        for (int panel = 0; panel < (o->box_spans_panels ? 1 : o->panels); panel++)
            for (int first = 0; first < o->sent_lines; first += o->box_lines) {
                Val line = add(l->first_line, o->elastic ? first * o->senders : first);
                Val map = for_box(l, line, l->maps), box = coordinates(e, l, k_tile, panel, line);
                Val target = mad(add(line, panel * o->lines), o->swizzle, add(slot, o->offset));
                WHEN(e, o->elastic && first ? lt(line, l->lines) : V(true)) {
                    if (barrier)
                        load_box(e, l, target, map, box, *barrier);
                    else
                        op(e, "cp.async.bulk.prefetch.tensor.$d.L2.global [$, {$}];", rank_of(l),
                           map, box);
                }
            }
}

void tma_load(Emit *e, const TmaLoader *loader, Val k_tile, Val slot, Val barrier)
{
    for_each_box(e, loader, k_tile, slot, &barrier);
}

void tma_prefetch(Emit *e, const TmaLoader *loader, Val k_tile)
{
    for_each_box(e, loader, k_tile, V(0), NULL);
}
