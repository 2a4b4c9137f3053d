#include "emit/rowwise/row_pass.h"
#include "emit/rowwise/chunk.h"
#include "emit/rowwise/rms_norm.h"
#include "emit/rowwise/scales.h"

enum { SUM_WORD, PEAK_WORD };

/* One row in hand, and the segment of it that the registers hold. */
typedef struct {
    const Worker *w;
    const RowPass *plan;
    const Scaler *scaler;
    Val index, is_live;
    Row from, to, weights;
    Val first; /* this thread's first column */
    Val held, held_weights;
    Val total;         /* of the sweep under way */
    Val norm, to_code; /* factors, once they are known */
} Pass;

static bool is_padded(const RowPass *plan)
{
    return plan->out.tiled && !plan->picks;
}

static int segment_length(const Worker *w, const RowPass *plan)
{
    return w->threads * plan->chunks * CHUNK_VALUES;
}

static Val column_of(const Pass *p, int chunk)
{
    return add(p->first, chunk * p->w->threads * CHUNK_VALUES);
}

static Val value_of(Emit *e, const Pass *p, Val words, int chunk, int i)
{
    DataType type = p->plan->from.type;
    return chunk_value(e, type, chunk_at(words, type, chunk), i);
}

static Val load_segment(Emit *e, const Pass *p, const char *name, const Row *row)
{
    DataType type = row->format.type;
    Val words = ptx_declare(e, name, S32, p->plan->chunks * chunk_words(type));
    for (int chunk = 0; chunk < p->plan->chunks; chunk++)
        load_chunk(e, chunk_at(words, type, chunk), row, column_of(p, chunk));
    return words;
}

static void hold_segment(Emit *e, Pass *p, Val segment_begin, bool with_weights)
{
    p->first = ptx_let(e, "column", mad(p->w->thread, CHUNK_VALUES, segment_begin));
    p->held = load_segment(e, p, "x", &p->from);
    if (with_weights)
        p->held_weights = load_segment(e, p, "weight", &p->weights);
}

static void normalize_held(Emit *e, const Pass *p)
{
    normalize(e, p->plan->from.type, p->held, p->norm, p->held_weights, p->plan->norm_offset);
}

typedef void Visit(Emit *e, const Pass *p, int chunk);

static void visit_chunks(Emit *e, const Pass *p, Visit *visit)
{
    for (int chunk = 0; chunk < p->plan->chunks; chunk++)
        SCOPE(e)
            visit(e, p, chunk);
}

/* Visits the row's chunks. One that is too long to hold is read, and normalized, anew. */
static void sweep(Emit *e, const Pass *p, Visit *visit)
{
    if (p->plan->resident || !p->plan->whole_rows) {
        visit_chunks(e, p, visit);
        return;
    }
    bool normalizes = !is_constant(p->norm);
    FOR(e, segment, 0, p->scaler->length, segment_length(p->w, p->plan)) {
        Pass again = *p;
        hold_segment(e, &again, segment, normalizes);
        if (normalizes)
            normalize_held(e, &again);
        visit_chunks(e, &again, visit);
    }
}

static void square_chunk(Emit *e, const Pass *p, int chunk)
{
    DataType type = p->plan->from.type;
    add_squares(e, type, chunk_at(p->held, type, chunk), p->total);
}

static void raise_peak(Emit *e, const Pass *p, int chunk)
{
    for (int i = 0; i < CHUNK_VALUES; i++) {
        Val magnitude = expr(e, F32, "abs.f32 $, $;", value_of(e, p, p->held, chunk, i));
        set(e, p->total, max(p->total, magnitude));
    }
}

static void find_norm(Emit *e, Pass *p)
{
    comment(e, "The reciprocal of the row's root mean square");
    p->total = ptx_var(e, "squares", V(0.0));
    sweep(e, p, square_chunk);
    reduce_cta(e, p->w, OP_ADD, p->total, SUM_WORD);
    p->norm = ptx_let(e, "norm", reciprocal_rms(e, p->w->entry, p->total, p->scaler->length));
    if (p->plan->resident)
        normalize_held(e, p);
}

static void find_row_scale(Emit *e, Pass *p)
{
    comment(e, "The row's scale");
    p->total = ptx_var(e, "peak", V(0.0));
    sweep(e, p, raise_peak);
    reduce_cta(e, p->w, OP_MAX, p->total, PEAK_WORD);
    p->to_code = find_scale(e, p->scaler, p->total, p->index, V(1), V(0),
                            both(p->is_live, eq(p->w->thread, 0)));
}

static Val find_block_scale(Emit *e, const Pass *p, int chunk, int lanes)
{
    Pass block = *p;
    block.total = ptx_var(e, "peak", V(0.0));
    raise_peak(e, &block, chunk);
    reduce_lanes(e, OP_MAX, block.total, lanes);
    return find_scale(e, p->scaler, block.total, p->index, p->to.length, column_of(p, chunk),
                      eq(rem(p->w->lane, lanes), 0));
}

static void write_chunk(Emit *e, const Pass *p, int chunk)
{
    const RowPass *plan = p->plan;
    if (plan->to.type == plan->from.type) {
        store_chunk(e, chunk_at(p->held, plan->to.type, chunk), &p->to, column_of(p, chunk));
        return;
    }
    int lanes = plan->out.block_k / CHUNK_VALUES;
    Val to_code = lanes ? find_block_scale(e, p, chunk, lanes) : p->to_code, codes[CHUNK_VALUES];
    for (int i = 0; i < CHUNK_VALUES; i++)
        codes[i] = mul(value_of(e, p, p->held, chunk, i), to_code);
    store_values(e, codes, &p->to, column_of(p, chunk));
}

/* Rows from `live_rows` on only pad the tiles of scales or the last CTA, and count as empty. */
static void open_rows(Emit *e, Pass *p, Val source, Val live_rows)
{
    const RowPass *plan = p->plan;
    const Entry *entry = p->w->entry;
    Val length = p->scaler->length;
    p->is_live = is_padded(plan) || plan->teams > 1 ? lt(p->index, live_rows) : V(true);
    ROW(e, from, view(entry, TENSOR_A, plan->from.type), plan->from, source, length);
    ROW(e, to, view(entry, TENSOR_C, plan->to.type), plan->to, p->index, length);
    from.length = to.length = ptx_let(e, "length", choose(p->is_live, length, 0));
    p->from = from;
    p->to = to;
}

static void pass_row(Emit *e, Pass p, Val segment)
{
    const RowPass *plan = p.plan;
    if (plan->resident || !plan->whole_rows)
        hold_segment(e, &p, mul(segment, segment_length(p.w, plan)), plan->normalizes);
    if (plan->normalizes)
        find_norm(e, &p);
    if (plan->out.scales == PER_ROW)
        find_row_scale(e, &p);
    sweep(e, &p, write_chunk);
    if (plan->whole_rows)
        free_slots(e, p.w);
}

static Row open_weights(Emit *e, const Worker *w, const RowPass *plan)
{
    View vector = view(w->entry, TENSOR_NORM_WEIGHT, plan->from.type);
    ROW(e, weights, vector, plan->from, 0, param(e, w->entry, "K"));
    comment(e, "The norm's weights come as far as L2 before the wait.");
    prefetch_row(e, vector, V(0), weights.length, w->thread, w->threads);
    return weights;
}

void row_pass_kernel(Emit *e, const Worker *cta, const RowPass *plan)
{
    const Worker team = worker_team(e, cta, plan->teams), *w = &team;
    Pass p = {.w = w, .plan = plan};
    if (plan->normalizes)
        p.weights = open_weights(e, cta, plan);
    pdl_wait(e, w->pdl);
    Scaler scaler = scaler_open(e, w, plan);
    p.scaler = &scaler;
    p.to_code = plan->out.scales == PER_TENSOR ? ptx_let(e, "to_code", reciprocal(e, scaler.global))
                                               : V(1.0);

    Val end = view(w->entry, TENSOR_OFFSETS, TYPE_I32).data;
    LET(e, live_rows,
        plan->stops ? expr(e, S32, "ld.global.b32 $, [$];", end) : param(e, w->entry, "M"));
    int multiple = is_padded(plan) ? SCALE_TILE_ROWS : 1;
    LET(e, segments, plan->whole_rows ? V(1) : cdiv(scaler.length, segment_length(w, plan)));
    LET(e, items, mul(cdiv(mul(cdiv(live_rows, multiple), multiple), plan->teams), segments));

    section(e, "Each team of $ threads takes a $ at a time", w->threads,
            plan->whole_rows ? "row" : "segment");
    FOR_ITEMS(e, item, items) {
        Val nth_team = plan->teams > 1 ? quot(cta->thread, w->threads) : V(0);
        LET(e, nth, mad(quot(item, segments), plan->teams, nth_team));
        /* In the order of the tokens, each is read from DRAM once for all its picks. */
        Val position = address_of(view(w->entry, TENSOR_ROW_INDEX, TYPE_I32), 0, 0, nth);
        p.index =
            ptx_let(e, "row", plan->picks ? expr(e, S32, "ld.global.b32 $, [$];", position) : nth);
        IF(e, plan->picks ? ge(p.index, 0) : V(true)) {
            open_rows(e, &p, quot(nth, MAX(plan->picks, 1)), live_rows);
            pass_row(e, p, rem(item, segments));
        }
    }
}
