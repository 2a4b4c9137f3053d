/* The epilogue's arithmetic, all in fp32: scales, bias, activation, residual, one rounding. */
#include "emit/activation.h"
#include "emit/epilogue.h"
#include "emit/numbers.h"
#include "emit/parts.h"

/* A value for each of a lane's slots along the weights: of the gates, and of their ups. */
typedef struct {
    Val of[2];
} PerWeight;

/* Where one step lies. */
typedef struct {
    const Finisher *f;
    const Tile *tile;
    int width;
    Reach reach;
} Site;

static Val element_address(View vector, Val batch, Val index, bool by_row)
{
    return address_of(vector, batch, by_row ? index : V(0), by_row ? V(0) : index);
}

/* An output's place in a vector where `block` gates alternate with their ups, if any do. */
static Val skipping_ups(Val output, int block)
{
    return block ? add(output, band(output, -block)) : output;
}

/* A value for each of the lane's slots along a side, the first at element `first`. */
static Val load_slots(Emit *e, const Site *s, const char *name, View vector, bool by_row, Side side,
                      Val first, int block)
{
    const Gemm *g = s->f->k->g;
    int run = g->epilogue.paired && side == COLUMNS && !block && !by_row ? 2 : 1;
    Val values = ptx_declare(e, name, F32, slot_count(g, side, s->width));
    bool in_parts = g->parts.count > 1; /* then there is no other vector than the bias */
    LET(e, source, in_parts ? first : element_address(vector, s->tile->batch, first, by_row));
    vector.data = source;
    for (int i = 0; i < values.count; i += run) {
        Val offset = skipping_ups(V(slot_offset(g, side, i)), block);
        Val address = in_parts ? address_in_parts(s->f->k, TENSOR_BIAS, vector.type, V(0),
                                                  add(source, offset))
                               : element_address(vector, V(0), offset, by_row);
        load_floats(e, slice(values, i, run), vector.type, address,
                    slot_is_inside(g, &s->reach, side, i));
    }
    return values;
}

static PerWeight load_per_weight(Emit *e, const Site *s, const char *name, View vector,
                                 bool is_scale)
{
    const Gemm *g = s->f->k->g;
    Side side = weight_side(g);
    GateUpLayout layout = is_scale ? g->epilogue.layout : g->epilogue.bias_layout;
    bool interleaved = g->epilogue.gate_block && layout != LAYOUT_HALVES;
    int block = !interleaved ? 0 : layout == LAYOUT_BLOCKS8 ? 8 : 1;
    Val first = skipping_ups(s->reach.first[side], block),
        to_up = block ? V(block) : s->f->features;
    PerWeight values = {0};
    for (int up = 0; up <= (g->epilogue.gate_block != 0); up++)
        values.of[up] =
            load_slots(e, s, name, vector, is_scale, side, mad(to_up, up, first), block);
    return values;
}

void fetch_residual(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words)
{
    const Gemm *g = f->k->g;
    DataType type = g->epilogue.type;
    int width = fragment_width(step), run = g->epilogue.paired || g->epilogue.turns_pairs ? 2 : 1;
    IF(e, g->epilogue.use_residual)
        SCOPE(e) {
            Reach reach = lane_reach(e, f, tile, step);
            if (g->epilogue.turns_pairs)
                turn_reach(e, f->k, &reach);
            Val rows = token_addresses(e, g, f->residual, tile, &reach, width);
            for (int i = 0; i < output_count(g, width); i += run) {
                Val address = output_address(g, rows, i), inside = output_is_inside(g, &reach, i);
                if (type == TYPE_F32)
                    load_floats(e, slice(words, i, run), type, address, inside);
                else
                    load_halves(e, at(words, i / 2), i % 2, run, address, inside);
            }
        }
}

typedef struct {
    Val factor, token_scales, routing;
    Val ups_first; /* each up lies in its gate's place, and the gate in the up's */
    PerWeight weight_scales, bias;
} Terms;

static Terms load_terms(Emit *e, const Site *s)
{
    const Finisher *f = s->f;
    const Gemm *g = f->k->g;
    Side tokens = token_side(g);
    Terms t = {.factor = f->factor};
    if (g->operands[weight_side(g)].joined)
        t.ups_first = ptx_let(e, "trades", ne(param(e, f->k->entry, "ups_first"), 0));
    if (side_scaling(g, tokens) == SCALING_ROW)
        t.token_scales = load_slots(e, s, "token_scale", f->scales[tokens], true, tokens,
                                    s->reach.first[tokens], 0);
    if (side_scaling(g, weight_side(g)) == SCALING_ROW)
        t.weight_scales = load_per_weight(e, s, "weight_scale", f->scales[weight_side(g)], true);
    if (g->epilogue.use_bias)
        t.bias = load_per_weight(e, s, "shift", f->bias, false);
    if (g->epilogue.scatters)
        t.routing = load_slots(e, s, "routing", view(f->k->entry, TENSOR_TOPK_WEIGHTS, TYPE_F32),
                               false, tokens, s->reach.first[tokens], 0);
    return t;
}

static Val scaled_and_shifted(const Gemm *g, const Terms *t, Val sum, Output o, int is_up)
{
    int weight = o.slot[weight_side(g)];
    sum = mul(sum, t->factor);
    if (side_scaling(g, token_side(g)) == SCALING_ROW)
        sum = mul(sum, at(t->token_scales, o.slot[token_side(g)]));
    if (side_scaling(g, weight_side(g)) == SCALING_ROW)
        sum = mul(sum, at(t->weight_scales.of[is_up], weight));
    return g->epilogue.use_bias ? add(sum, at(t->bias.of[is_up], weight)) : sum;
}

/* The output's value, as an expression that may use the register `scratch`. */
static Val compute(Emit *e, const Gemm *g, const Terms *t, Val sums, int i, Val scratch)
{
    Output o = output_at(g, i);
    Val first = at(sums, o.sum), second = at(sums, o.up);
    Val value = scaled_and_shifted(g, t, choose(t->ups_first, second, first), o, false);
    if (g->epilogue.function != EPILOGUE_NONE) {
        Val up = g->epilogue.gate_block
                     ? scaled_and_shifted(g, t, choose(t->ups_first, first, second), o, true)
                     : V(0);
        set(e, scratch, value);
        activate(e, &g->epilogue, scratch, up);
        value = scratch;
    }
    if (g->epilogue.scatters)
        value = mul(value, at(t->routing, o.slot[token_side(g)]));
    return value;
}

static Val plus_residual(Emit *e, const EpiloguePlan *plan, Val value, Val words, int i)
{
    if (!plan->use_residual)
        return value;
    return add(value, plan->type == TYPE_F32 ? at(words, i)
                                             : unpack(e, plan->type, at(words, i / 2), i % 2));
}

void finish_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words)
{
    const Gemm *g = f->k->g;
    const EpiloguePlan *plan = &g->epilogue;
    Site s = {.f = f, .tile = tile, .width = fragment_width(step)};
    SCOPE(e) {
        join_gates(e, f->k, step);
        if (plan->use_bias || plan->scatters || has_row_scales(g->scaling))
            s.reach = lane_reach(e, f, tile, step);
        Terms terms = load_terms(e, &s);
        if (plan->use_residual && plan->turns_pairs) {
            turn_words(e, words);
            sync_warp(e); /* the residual may be the output, which other lanes will write */
        }
        Val x = plan->function == EPILOGUE_NONE ? V(0) : ptx_declare(e, "x", F32, 2);
        for (int i = 0; i < output_count(g, s.width); i += 2) {
            Val low = compute(e, g, &terms, step.sums, i, at(x, 0));
            Val high = compute(e, g, &terms, step.sums, i + 1, at(x, 1));
            low = plus_residual(e, plan, low, words, i);
            high = plus_residual(e, plan, high, words, i + 1);
            if (plan->type == TYPE_F32) {
                set(e, at(words, i), low);
                set(e, at(words, i + 1), high);
            } else {
                set(e, at(words, i / 2), pack(e, plan->type, low, high));
            }
        }
    }
}
