#include "emit/moe/combine.h"
#include "emit/rowwise/chunk.h"

enum { IN_FLIGHT = 8 }; /* rows whose loads are under way at once */

/* One thread's chunk of one token. */
typedef struct {
    const Entry *entry;
    const Combine *plan;
    Val token, column, columns;
    Val sums;
} Site;

static Val load_word(Emit *e, const Site *s, const char *vector, Val index)
{
    return expr(e, S32, "ld.global.b32 $, [$];", mad(wide(index), 4, param(e, s->entry, vector)));
}

static void fetch(Emit *e, const Site *s, Val words, Val index)
{
    RowAccess format = s->plan->from;
    SCOPE(e) {
        ROW(e, row, view(s->entry, TENSOR_A, format.type), format, index, s->columns);
        row.length = choose(ge(index, 0), row.length, 0);
        load_chunk(e, words, &row, s->column);
    }
}

static void accumulate(Emit *e, const Site *s, DataType type, Val words, Val weight)
{
    for (int i = 0; i < CHUNK_VALUES; i++)
        set(e, at(s->sums, i), mad(chunk_value(e, type, words, i), weight, at(s->sums, i)));
}

/* A position of -1 names no row, and its weight may be anything. */
static void add_rows(Emit *e, const Site *s, Val position, Val weight)
{
    DataType type = s->plan->from.type;
    REGS(e, y, S32, MIN(position.count, IN_FLIGHT) * chunk_words(type));
    for (int first = 0; first < position.count; first += IN_FLIGHT) {
        int end = MIN(first + IN_FLIGHT, position.count);
        for (int i = first; i < end; i++)
            fetch(e, s, chunk_at(y, type, i - first), at(position, i));
        for (int i = first; i < end; i++) {
            set(e, at(weight, i), choose(ge(at(position, i), 0), at(weight, i), 0.0));
            accumulate(e, s, type, chunk_at(y, type, i - first), at(weight, i));
        }
    }
}

static void load_weight(Emit *e, const Site *s, Val weight, Val row, Val column)
{
    View weights = view(s->entry, TENSOR_TOPK_WEIGHTS, s->plan->weight_type);
    load_floats(e, weight, weights.type, address_of(weights, 0, row, column), V(true));
}

static void add_picks(Emit *e, const Site *s, const Worker *w)
{
    int picks = s->plan->picks;
    REGS(e, position, S32, picks);
    REGS(e, weight, F32, picks);
    comment(e, "The GEMM before us has waited, so the routing is ready before its rows are.");
    for (int i = 0; i < picks; i++) {
        set(e, at(position, i), load_word(e, s, "positions", mad(s->token, picks, i)));
        load_weight(e, s, at(weight, i), s->token, V(i));
    }
    pdl_wait(e, w->pdl);
    add_rows(e, s, position, weight);
}

/* Row by row, and within a row slice by slice. Rows past the last expert's were not computed. */
static void add_list(Emit *e, const Site *s)
{
    Val slices = param(e, s->entry, "slices"), rows = param(e, s->entry, "rows");
    LET(e, computed, load_word(e, s, "last_offset", V(0)));
    LET(e, end, mul(load_word(e, s, "list_ends", s->token), slices));
    Val previous_end = load_word(e, s, "list_ends", max(sub(s->token, 1), 0));
    LET(e, begin, choose(gt(s->token, 0), mul(previous_end, slices), 0));
    FOR(e, first, begin, end, IN_FLIGHT) {
        REGS(e, position, S32, IN_FLIGHT);
        REGS(e, weight, F32, IN_FLIGHT);
        for (int i = 0; i < IN_FLIGHT; i++) {
            Val term = add(first, i), row = at(position, i);
            set(e, row, load_word(e, s, "lists", quot(min(term, sub(end, 1)), slices)));
            load_weight(e, s, at(weight, i), V(0), row);
            set(e, row,
                choose(both(lt(term, end), lt(row, computed)), mad(rem(term, slices), rows, row),
                       -1));
        }
        add_rows(e, s, position, weight);
    }
}

static void finish(Emit *e, const Site *s)
{
    RowAccess format = s->plan->to;
    if (s->plan->use_residual) {
        ROW(e, residual, view(s->entry, TENSOR_RESIDUAL, format.type), format, s->token,
            s->columns);
        REGS(e, addend, S32, chunk_words(format.type));
        load_chunk(e, addend, &residual, s->column);
        accumulate(e, s, format.type, addend, V(1.0));
    }
    Val sums[CHUNK_VALUES];
    for (int i = 0; i < CHUNK_VALUES; i++)
        sums[i] = at(s->sums, i);
    ROW(e, out, view(s->entry, TENSOR_C, format.type), format, s->token, s->columns);
    store_values(e, sums, &out, s->column);
}

void combine_kernel(Emit *e, const Worker *w, const Combine *plan)
{
    Site s = {w->entry, plan, .columns = param(e, w->entry, "columns")};
    LET(e, segments, cdiv(s.columns, w->threads * CHUNK_VALUES));
    section(e, "A CTA takes a segment of a token's row at a time");
    FOR_ITEMS(e, item, mul(param(e, w->entry, "M"), segments)) {
        s.token = ptx_let(e, "token", quot(item, segments));
        s.column = ptx_let(e, "column",
                           mul(mad(rem(item, segments), w->threads, w->thread), CHUNK_VALUES));
        s.sums = ptx_declare(e, "sum", F32, CHUNK_VALUES);
        for (int i = 0; i < CHUNK_VALUES; i++)
            set(e, at(s.sums, i), 0.0);
        if (plan->picks)
            add_picks(e, &s, w);
        else
            pdl_wait(e, w->pdl);
        if (plan->listed)
            add_list(e, &s);
        finish(e, &s);
    }
}
