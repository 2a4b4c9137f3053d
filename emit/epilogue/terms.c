#include "emit/epilogue/terms.h"
#include "emit/cta/parts.h"
#include "emit/epilogue/activation.h"

/* What one subtile has loaded. */
typedef struct {
    const Subtile *s;
    Bounds bounds;
    Val ups_first; /* each up lies in its gate's place, and the gate in the up's */
    Val vectors[MAX_EPILOGUE_TERMS][2]; /* for each of a lane's slots: the gates', the ups' */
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
    Val factor = V((double)(1 << k->g->widening.recipe.weight_shift));
    FOR_TERMS(term, k->g->epilogue.terms) {
        if (term->axis != AXIS_SCALAR || term->op != TERM_TIMES)
            continue;
        if (term->tensor == NO_TENSOR) {
            factor = mul(factor, param(e, k->entry, term->name));
            continue;
        }
        Val address = term_address(k, term, tile->batch, V(0));
        Val given = expr(e, F32, "ld.global.f32 $, [$];", address);
        factor = mul(factor, term->optional ? load_factor(e, term->name, address, true) : given);
    }
    return factor;
}

/* An output's place in a vector where `block` gates alternate with their ups, if any do. */
static Val skipping_ups(Val output, int block)
{
    return block ? add(output, band(output, -block)) : output;
}

/* A value for each of the lane's slots along a side, the first at element `first`. */
static Val load_slots(Emit *e, const Loaded *l, const EpilogueTerm *term, Side side, Val first,
                      int block)
{
    const Kernel *k = l->s->k;
    const Gemm *g = k->g;
    bool in_parts = is_in_parts(k, term);
    bool lies_as_c = side == COLUMNS && !block && !term->is_scale && term->type == g->c.type;
    int run = g->epilogue.paired && lies_as_c ? 2 : 1;
    Val values = ptx_declare(e, term->name, F32, slot_count(g, side, l->s->width));
    View vector = view(k->entry, term->tensor, term->type);
    vector.data =
        ptx_let(e, "source", in_parts ? first : in_vector(term, vector, l->s->tile->batch, first));
    for (int i = 0; i < values.count; i += run) {
        Val offset = skipping_ups(V(slot_offset(g, side, i)), block);
        Val address = in_parts ? term_address(k, term, V(0), add(vector.data, offset))
                               : in_vector(term, vector, V(0), offset);
        load_floats(e, slice(values, i, run), term->type, address,
                    slot_is_inside(g, &l->bounds, side, i));
    }
    return values;
}

/* A token's value serves its gates and its ups. */
static void load_vector(Emit *e, const Loaded *l, const EpilogueTerm *term, Val values[2])
{
    Side side = term->axis == AXIS_TOKEN ? token_side(l->s->g) : weight_side(l->s->g);
    bool gated = term->axis == AXIS_WEIGHT && !term->is_late && l->s->g->epilogue.halves_outputs;
    static const int blocks[] = {[LAYOUT_PAIRS] = 1, [LAYOUT_BLOCKS8] = 8, [LAYOUT_HALVES] = 0};
    int block = gated ? blocks[term->layout] : 0;
    Val first = skipping_ups(l->bounds.first[side], block);
    values[0] = values[1] = load_slots(e, l, term, side, first, block);
    if (gated)
        values[1] = load_slots(e, l, term, side,
                               add(block ? V(block) : l->s->warp->features, first), block);
}

void fetch_residual(Emit *e, const Subtile *s)
{
    const Gemm *g = s->g;
    DataType type = g->c.type;
    int run = g->epilogue.paired || g->epilogue.transposes ? 2 : 1;
    IF(e, g->epilogue.terms.has_elements)
        SCOPE(e) {
            Bounds bounds = lane_bounds(e, s);
            if (g->epilogue.transposes)
                transpose_bounds(e, s->k, &bounds);
            Val rows = token_addresses(e, s, element_view(s->k), &bounds);
            for (int i = 0; i < output_count(g, s->width); i += run) {
                Val address = output_address(g, rows, i), inside = output_is_inside(g, &bounds, i);
                if (type == TYPE_F32)
                    load_floats(e, slice(s->words, i, run), type, address, inside);
                else
                    load_halves(e, at(s->words, i / 2), i % 2, run, address, inside);
            }
        }
}

static Val word_value(Emit *e, DataType type, Val words, int i)
{
    return type == TYPE_F32 ? at(words, i) : unpack(e, type, at(words, i / 2), i % 2);
}

/* The term's value for output i, or for its up. Scalars are in the factor already. */
static Val apply(Emit *e, const Loaded *l, const EpilogueTerm *term, Val value, int i, bool is_up)
{
    Side side = term->axis == AXIS_TOKEN ? token_side(l->s->g) : weight_side(l->s->g);
    if (term->axis == AXIS_SCALAR)
        return value;
    const Val *vector = l->vectors[term - l->s->g->epilogue.terms.list];
    Val operand = term->axis == AXIS_ELEMENT ? word_value(e, term->type, l->s->words, i)
                                             : at(vector[is_up], output_at(l->s->g, i).slot[side]);
    return term->op == TERM_TIMES ? mul(value, operand) : add(value, operand);
}

/* The output's value, as an expression that may use the register `scratch`. */
static Val compute(Emit *e, const Loaded *l, int i, Val scratch)
{
    const EpiloguePlan *plan = &l->s->g->epilogue;
    Output o = output_at(l->s->g, i);
    Val first = at(l->s->fragment.acc, o.acc), second = at(l->s->fragment.acc, o.up);
    Val value = mul(choose(l->ups_first, second, first), l->s->warp->factor);
    Val up = mul(choose(l->ups_first, first, second), l->s->warp->factor);
    FOR_TERMS(term, plan->terms) {
        if (term->op == TERM_ACTIVATION && plan->function != EPILOGUE_NONE) {
            set(e, scratch, value);
            activate(e, plan, scratch, up);
            value = scratch;
        }
        value = apply(e, l, term, value, i, false);
        if (plan->halves_outputs && !term->is_late)
            up = apply(e, l, term, up, i, true);
    }
    return value;
}

void finish_subtile(Emit *e, const Subtile *s)
{
    const Gemm *g = s->g;
    const EpiloguePlan *plan = &g->epilogue;
    Loaded l = {.s = s};
    SCOPE(e) {
        join_gates(e, s->k, s->fragment);
        if (plan->terms.vectors || plan->terms.late_vectors)
            l.bounds = lane_bounds(e, s);
        if (g->operands[weight_side(g)].joined)
            l.ups_first = ptx_let(e, "trades", ne(param(e, s->k->entry, "ups_first"), 0));
        FOR_TERMS(term, plan->terms)
            if (term->axis == AXIS_TOKEN || term->axis == AXIS_WEIGHT)
                load_vector(e, &l, term, l.vectors[term - plan->terms.list]);
        if (plan->terms.has_elements && plan->transposes) {
            transpose_blocks(e, s->words);
            sync_warp(e); /* the residual may be the output, which other lanes will write */
        }
        Val x = plan->function == EPILOGUE_NONE ? V(0) : ptx_declare(e, "x", F32, 2);
        for (int i = 0; i < output_count(g, s->width); i += 2) {
            Val low = compute(e, &l, i, at(x, 0));
            Val high = compute(e, &l, i + 1, at(x, 1));
            if (g->c.type == TYPE_F32) {
                set(e, at(s->words, i), low);
                set(e, at(s->words, i + 1), high);
            } else {
                set(e, at(s->words, i / 2), pack(e, g->c.type, low, high));
            }
        }
    }
}
