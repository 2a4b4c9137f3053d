#include "emit/epilogue/terms.h"

#include "emit/cta/parts.h"
#include "emit/epilogue/activation.h"
#include "emit/epilogue/bounds.h"
#include "emit/ptx/convert.h"

/* What one step has loaded. */
typedef struct {
    const Finisher *f;
    const Tile *tile;
    int width;
    Reach reach;
    Val ups_first; /* each up lies in its gate's place, and the gate in the up's */
    Val vectors[MAX_EPILOGUE_TERMS]
               [2]; /* for each of a lane's slots: of the gates, and of the ups */
    Val words;
} Loaded;

View element_view(const Kernel *k)
{
    const EpilogueTerms *terms = &k->g->epilogue.terms;
    return view(k->entry, terms->list[terms->count - 1].tensor, k->g->c.type);
}

static bool is_in_parts(const Kernel *k, const EpilogueTerm *term)
{
    return term->tensor == TENSOR_BIAS && k->g->parts.count > 1;
}

/* An operand's scales run down a column. */
static Val in_vector(const EpilogueTerm *term, View vector, Val batch, Val index)
{
    return address_of(vector, batch, term->is_scale ? index : V(0), term->is_scale ? V(0) : index);
}

Val term_address(const Kernel *k, const EpilogueTerm *term, Val batch, Val index)
{
    return is_in_parts(k, term)
               ? address_in_parts(k, term->tensor, term->type, batch, index)
               : in_vector(term, view(k->entry, term->tensor, term->type), batch, index);
}

Val scalar_factor(Emit *e, const Kernel *k, const Tile *tile)
{
    Val factor = V(1.0);
    FOR_TERMS(term, k->g->epilogue.terms) {
        if (term->axis != AXIS_SCALAR || term->op != TERM_TIMES)
            continue;
        if (term->tensor == NO_TENSOR) {
            factor = mul(factor, param(e, k->entry, term->name));
            continue;
        }
        Val address = term_address(k, term, tile->batch, V(0));
        Val loaded = expr(e, F32, "ld.global.f32 $, [$];", address);
        Val value = term->optional ? ptx_var(e, term->name, V(1.0)) : loaded;
        WHEN(e, both(term->optional, ne(address, 0)))
            set(e, value, loaded);
        factor = mul(factor, value);
    }
    return factor;
}

/* An output's place in a vector where `block` gates alternate with their ups, if any do. */
static Val skipping_ups(Val output, int block)
{
    return block ? add(output, band(output, -block)) : output;
}

/* A value for each of the lane's slots along a side, the first at element `first`. */
static Val load_slots(Emit *e, const Loaded *s, const EpilogueTerm *term, Side side, Val first,
                      int block)
{
    const Kernel *k = s->f->k;
    const Gemm *g = k->g;
    bool in_parts = is_in_parts(k, term);
    int run = g->epilogue.paired && side == COLUMNS && !block && !term->is_scale &&
                      term->type == g->c.type
                  ? 2
                  : 1;
    Val values = ptx_declare(e, term->name, F32, slot_count(g, side, s->width));
    View vector = view(k->entry, term->tensor, term->type);
    vector.data =
        ptx_let(e, "source", in_parts ? first : in_vector(term, vector, s->tile->batch, first));
    for (int i = 0; i < values.count; i += run) {
        Val offset = skipping_ups(V(slot_offset(g, side, i)), block);
        Val address = in_parts ? term_address(k, term, V(0), add(vector.data, offset))
                               : in_vector(term, vector, V(0), offset);
        load_floats(e, slice(values, i, run), term->type, address,
                    slot_is_inside(g, &s->reach, side, i));
    }
    return values;
}

/* A token's value serves its gates and its ups. */
static void load_vector(Emit *e, const Loaded *s, const EpilogueTerm *term, Val values[2])
{
    const Gemm *g = s->f->k->g;
    Side side = term->axis == AXIS_TOKEN ? token_side(g) : weight_side(g);
    bool gated = term->axis == AXIS_WEIGHT && g->epilogue.halves_outputs;
    int block = !gated || term->layout == LAYOUT_HALVES ? 0
                : term->layout == LAYOUT_BLOCKS8        ? 8
                                                        : 1;
    Val first = skipping_ups(s->reach.first[side], block);
    values[0] = values[1] = load_slots(e, s, term, side, first, block);
    if (gated)
        values[1] =
            load_slots(e, s, term, side, add(block ? V(block) : s->f->features, first), block);
}

void fetch_residual(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words)
{
    const Gemm *g = f->k->g;
    DataType type = g->c.type;
    int width = fragment_width(step), run = g->epilogue.paired || g->epilogue.turns_pairs ? 2 : 1;
    IF(e, g->epilogue.terms.has_elements)
        SCOPE(e) {
            Reach reach = lane_reach(e, f, tile, step);
            if (g->epilogue.turns_pairs)
                turn_reach(e, f->k, &reach);
            Val rows = token_addresses(e, g, element_view(f->k), tile, &reach, width);
            for (int i = 0; i < output_count(g, width); i += run) {
                Val address = output_address(g, rows, i), inside = output_is_inside(g, &reach, i);
                if (type == TYPE_F32)
                    load_floats(e, slice(words, i, run), type, address, inside);
                else
                    load_halves(e, at(words, i / 2), i % 2, run, address, inside);
            }
        }
}

/* The term's value for output i, or for its up. Scalars are in the factor already. */
static Val apply(Emit *e, const Loaded *s, const EpilogueTerm *term, Val value, int i, bool is_up)
{
    const Gemm *g = s->f->k->g;
    Side side = term->axis == AXIS_TOKEN ? token_side(g) : weight_side(g);
    if (term->axis == AXIS_SCALAR)
        return value;
    Val operand = term->axis != AXIS_ELEMENT ? at(s->vectors[term - g->epilogue.terms.list][is_up],
                                                  output_at(g, i).slot[side])
                  : term->type == TYPE_F32   ? at(s->words, i)
                                             : unpack(e, term->type, at(s->words, i / 2), i % 2);
    return term->op == TERM_TIMES ? mul(value, operand) : add(value, operand);
}

/* The output's value, as an expression that may use the register `scratch`. */
static Val compute(Emit *e, const Loaded *s, Val sums, int i, Val scratch)
{
    const EpiloguePlan *plan = &s->f->k->g->epilogue;
    Output o = output_at(s->f->k->g, i);
    Val first = at(sums, o.sum), second = at(sums, o.up);
    Val value = mul(choose(s->ups_first, second, first), s->f->factor);
    Val up = mul(choose(s->ups_first, first, second), s->f->factor);
    FOR_TERMS(term, plan->terms) {
        if (term->op == TERM_ACTIVATION && plan->function != EPILOGUE_NONE) {
            set(e, scratch, value);
            activate(e, plan, scratch, up);
            value = scratch;
        }
        value = apply(e, s, term, value, i, false);
        if (plan->halves_outputs && term < plan->terms.list + plan->terms.early)
            up = apply(e, s, term, up, i, true);
    }
    return value;
}

void finish_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words)
{
    const Gemm *g = f->k->g;
    const EpiloguePlan *plan = &g->epilogue;
    Loaded s = {f, tile, fragment_width(step), .words = words};
    SCOPE(e) {
        join_gates(e, f->k, step);
        if (plan->terms.vectors[0] || plan->terms.vectors[1])
            s.reach = lane_reach(e, f, tile, step);
        if (g->operands[weight_side(g)].joined)
            s.ups_first = ptx_let(e, "trades", ne(param(e, f->k->entry, "ups_first"), 0));
        FOR_TERMS(term, plan->terms)
            if (term->axis == AXIS_TOKEN || term->axis == AXIS_WEIGHT)
                load_vector(e, &s, term, s.vectors[term - plan->terms.list]);
        if (plan->terms.has_elements && plan->turns_pairs) {
            turn_words(e, words);
            sync_warp(e); /* the residual may be the output, which other lanes will write */
        }
        Val x = plan->function == EPILOGUE_NONE ? V(0) : ptx_declare(e, "x", F32, 2);
        for (int i = 0; i < output_count(g, s.width); i += 2) {
            Val low = compute(e, &s, step.sums, i, at(x, 0));
            Val high = compute(e, &s, step.sums, i + 1, at(x, 1));
            if (g->c.type == TYPE_F32) {
                set(e, at(words, i), low);
                set(e, at(words, i + 1), high);
            } else {
                set(e, at(words, i / 2), pack(e, g->c.type, low, high));
            }
        }
    }
}
