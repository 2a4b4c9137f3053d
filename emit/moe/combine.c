/* The last kernel of a mixture of experts: each token sums its rows in fp32, in a fixed order. */
#include "emit/numbers.h"
#include "emit/rowwise/chunk.h"
#include "emit/rowwise/worker.h"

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

static void fetch(Emit *e, const Site *s, Val words, Val index, Val is_there)
{
    RowFormat format = s->plan->from;
    SCOPE(e) {
        ROW(e, row, view(s->entry, TENSOR_A, format.type), format, index, s->columns);
        row.length = choose(is_there, row.length, 0);
        load_chunk(e, words, &row, s->column);
    }
}

static void accumulate(Emit *e, const Site *s, DataType type, Val words, Val weight)
{
    for (int i = 0; i < CHUNK_VALUES; i++)
        set(e, at(s->sums, i), mad(chunk_value(e, type, words, i), weight, at(s->sums, i)));
}

/* A skipped pick has no row, and its weight may be anything. */
static void add_picks(Emit *e, const Site *s, const Worker *w)
{
    enum { IN_FLIGHT = 8 };
    const Combine *plan = s->plan;
    DataType type = plan->from.type;
    View weights = view(s->entry, TENSOR_TOPK_WEIGHTS, plan->weight_type);
    REGS(e, position, S32, plan->picks);
    REGS(e, weight, F32, plan->picks);
    worker_await_inputs(e, w);
    for (int i = 0; i < plan->picks; i++) {
        set(e, at(position, i), load_word(e, s, "positions", mad(s->token, plan->picks, i)));
        load_floats(e, at(weight, i), plan->weight_type, address_of(weights, 0, s->token, i),
                    V(true));
    }

    REGS(e, y, S32, MIN(plan->picks, IN_FLIGHT) * chunk_words(type));
    for (int first = 0; first < plan->picks; first += IN_FLIGHT) {
        int end = MIN(first + IN_FLIGHT, plan->picks);
        for (int i = first; i < end; i++)
            fetch(e, s, chunk_at(y, type, i - first), at(position, i), ge(at(position, i), 0));
        for (int i = first; i < end; i++) {
            set(e, at(weight, i), choose(ge(at(position, i), 0), at(weight, i), 0.0));
            accumulate(e, s, type, chunk_at(y, type, i - first), at(weight, i));
        }
    }
}

static void finish(Emit *e, const Site *s)
{
    RowFormat format = s->plan->to;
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
    FOR_ITEMS(e, item, mul(param(e, w->entry, "M"), segments))
    {
        s.token = ptx_let(e, "token", quot(item, segments));
        s.column = ptx_let(e, "column",
                           mul(mad(rem(item, segments), w->threads, w->thread), CHUNK_VALUES));
        s.sums = ptx_declare(e, "sum", F32, CHUNK_VALUES);
        for (int i = 0; i < CHUNK_VALUES; i++)
            set(e, at(s.sums, i), 0.0);
        if (plan->picks)
            add_picks(e, &s, w);
        else
            worker_await_inputs(e, w);
        finish(e, &s);
    }
}
