/* The row-wise kernel: RMSNorm, quantization, or both. */
#include "emit/numbers.h"
#include "emit/rowwise/chunk.h"
#include "emit/rowwise/scales.h"

enum { SUM_WORD, PEAK_WORD };

/* One row in hand, and the segment of it that the registers hold. */
typedef struct {
    const Worker *w;
    const RowPass *plan;
    const Scaler *scaler;
    Val index;
    Row from, to, weights;
    Val first; /* this thread's first column */
    Val held, held_weights;
    Val total;         /* of the sweep under way */
    Val norm, to_code; /* factors, once they are known */
} Pass;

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

/* Rounds as Hugging Face does: after the weight, and before it too unless it has an offset. */
static void normalize(Emit *e, const Pass *p)
{
    DataType type = p->plan->from.type;
    float offset = p->plan->norm_offset;
    for (int i = 0; i < p->held.count; i++) {
        Val word = at(p->held, i), y[2];
        for (int half = 0; half < 2; half++)
            y[half] = mul(unpack(e, type, word, half), p->norm);
        if (offset == 0)
            set(e, word, pack(e, type, y[0], y[1]));
        for (int half = 0; half < 2; half++) {
            Val weight = unpack(e, type, at(p->held_weights, i), half);
            y[half] = offset == 0 ? mul(unpack(e, type, word, half), weight)
                                  : mul(y[half], add(weight, offset));
        }
        set(e, word, pack(e, type, y[0], y[1]));
    }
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
            normalize(e, &again);
        visit_chunks(e, &again, visit);
    }
}

static void add_squares(Emit *e, const Pass *p, int chunk)
{
    REG(e, value, F32);
    for (int i = 0; i < CHUNK_VALUES; i++) {
        set(e, value, value_of(e, p, p->held, chunk, i));
        set(e, p->total, mad(value, value, p->total));
    }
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
    sweep(e, p, add_squares);
    reduce_cta(e, p->w, OP_ADD, p->total, SUM_WORD);
    Val mean = quot(p->total, expr(e, F32, "cvt.rn.f32.s32 $, $;", p->scaler->length));
    p->norm = ptx_let(
        e, "norm", expr(e, F32, "rsqrt.approx.f32 $, $;", add(mean, param(e, p->w->entry, "eps"))));
    if (p->plan->resident)
        normalize(e, p);
}

static void find_row_scale(Emit *e, Pass *p)
{
    comment(e, "The row's scale");
    p->total = ptx_var(e, "peak", V(0.0));
    sweep(e, p, raise_peak);
    reduce_cta(e, p->w, OP_MAX, p->total, PEAK_WORD);
    p->to_code = find_scale(e, p->scaler, p->total, p->index, V(1), V(0), eq(p->w->thread, 0));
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
    int lanes = scale_block_of(plan->scaling) / CHUNK_VALUES;
    Val to_code = lanes ? find_block_scale(e, p, chunk, lanes) : p->to_code, codes[CHUNK_VALUES];
    for (int i = 0; i < CHUNK_VALUES; i++)
        codes[i] = mul(value_of(e, p, p->held, chunk, i), to_code);
    store_values(e, codes, &p->to, column_of(p, chunk));
}

/* Rows from `live_rows` on only pad the tiles of scales, and count as empty. */
static void open_rows(Emit *e, Pass *p, Val live_rows)
{
    const RowPass *plan = p->plan;
    const Entry *entry = p->w->entry;
    Val length = p->scaler->length, source = p->index;
    Val is_live = plan->scale_layout == SCALES_TILED ? lt(p->index, live_rows) : V(true);
    if (plan->gathers) {
        source = ptx_var(e, "token", V(0));
        WHEN(e, is_live)
            op(e, "ld.global.b32 $, [$];", source,
               address_of(view(entry, TENSOR_ROW_INDEX, TYPE_I32), 0, 0, p->index));
    }
    ROW(e, from, view(entry, TENSOR_A, plan->from.type), plan->from, source, length);
    ROW(e, to, view(entry, TENSOR_C, plan->to.type), plan->to, p->index, length);
    from.length = to.length = ptx_let(e, "length", choose(is_live, length, 0));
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
    if (plan->scaling == SCALING_ROW)
        find_row_scale(e, &p);
    sweep(e, &p, write_chunk);
    if (plan->whole_rows)
        free_slots(e, p.w);
}

static Row open_weights(Emit *e, const Worker *w, const RowPass *plan)
{
    enum { PER_LINE = 64 };
    View vector = view(w->entry, TENSOR_NORM_WEIGHT, plan->from.type);
    ROW(e, weights, vector, plan->from, 0, param(e, w->entry, "K"));
    comment(e, "The norm's weights come as far as L2 before the wait.");
    FOR(e, column, mul(w->thread, PER_LINE), weights.length, w->threads * PER_LINE)
        op(e, "prefetch.global.L2 [$];", address_of(vector, 0, 0, column));
    return weights;
}

void row_pass_kernel(Emit *e, const Worker *w, const RowPass *plan)
{
    Pass p = {.w = w, .plan = plan};
    if (plan->normalizes)
        p.weights = open_weights(e, w, plan);
    worker_await_inputs(e, w);
    Scaler scaler = scaler_open(e, w, plan);
    p.scaler = &scaler;
    p.to_code = plan->scaling == SCALING_TENSOR
                    ? ptx_let(e, "to_code", reciprocal(e, scaler.global))
                    : V(1.0);

    Val end = view(w->entry, TENSOR_OFFSETS, TYPE_I32).data;
    LET(e, live_rows,
        plan->stops ? expr(e, S32, "ld.global.b32 $, [$];", end) : param(e, w->entry, "M"));
    int multiple = plan->scale_layout == SCALES_TILED ? SCALE_TILE_ROWS : 1;
    LET(e, segments, plan->whole_rows ? V(1) : cdiv(scaler.length, segment_length(w, plan)));
    LET(e, items, mul(mul(cdiv(live_rows, multiple), multiple), segments));

    section(e,
            plan->whole_rows ? "A CTA takes a row at a time" : "A CTA takes a segment at a time");
    FOR_ITEMS(e, item, items)
    {
        p.index = ptx_let(e, "row", quot(item, segments));
        open_rows(e, &p, live_rows);
        pass_row(e, p, rem(item, segments));
    }
}
