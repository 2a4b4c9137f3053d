#include "src/bench/tuning.h"

#include <stdlib.h>

#include "src/base/math.h"
#include "src/config/field.h"
#include "src/config/reader.h"
#include "src/config/write.h"

typedef struct {
    Config configs[2 * MAX_HEAT]; /* some are refused, and some are the same kernel */
    uint64_t hashes[MAX_HEAT];
    Plan plan;
} TuningSearch;

static void copy_choices(Config *to, const Config *from)
{
    FOR_CHOICES(field)
        config_copy_field(to, from, field);
}

static bool is_new(const uint64_t *hashes, int count, uint64_t hash)
{
    for (int i = 0; i < count; i++)
        if (hashes[i] == hash)
            return false;
    return true;
}

static Status search(const Method *method, const Card *card, const BenchCase *shape, int most,
                     Cases *cases, TuningSearch *s, Error *err)
{
    TRY(bench_plan(method, card, &shape->config, &s->plan, err));
    TRY(cases_add(cases, shape, err));
    s->hashes[0] = s->plan.hash;

    Config settled = shape->config;
    settled.target = s->plan.config.target;
    PlanOptions options = {.device = &card->device};
    int count = plan_candidates(&settled, &options, s->configs, 2 * MAX_HEAT);
    for (int i = 0, kept = 1; i < count && kept <= most; i++) {
        BenchCase candidate = *shape;
        copy_choices(&candidate.config, &s->configs[i]);
        if (bench_plan(method, card, &candidate.config, &s->plan, NULL) ||
            !is_new(s->hashes, kept, s->plan.hash))
            continue;
        s->hashes[kept++] = s->plan.hash;
        TRY(cases_add(cases, &candidate, err));
    }
    return SM100EMIT_OK;
}

Status tuning_add_candidates(const Method *method, const Card *card, const BenchCase *shape,
                             int most, Cases *cases, Error *err)
{
    if (!kind_is_one_gemm(shape->config.kind))
        return fail(err, SM100EMIT_ECONFIG,
                    "a tuning table has no rows for kind = %s; tune a layer's products one by "
                    "one, as gemm or grouped",
                    config_word(FIELD_KIND, shape->config.kind));
    if (cases->count > 0 && cases_share_problem(&cases->items[cases->count - 1], shape))
        return fail(err, SM100EMIT_ECONFIG,
                    "line %d repeats the problem before it; tune each variant in a run of its own",
                    shape->line);
    TuningSearch *s = malloc(sizeof *s);
    if (!s)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    Status status = search(method, card, shape, most, cases, s, err);
    free(s);
    return status;
}

const Result *tuning_winner(const Result *results, int count)
{
    const Result *best = NULL;
    for (const Result *r = results; r < results + count; r++)
        if (r->outcome == OUTCOME_PASSED && (!best || result_total_us(r) < result_total_us(best)))
            best = r;
    return best;
}

Config tuning_row(const Config *shape, const Config *winner)
{
    static const Field alignments[] = {FIELD_A_ALIGNMENT, FIELD_B_ALIGNMENT, FIELD_C_ALIGNMENT};
    Config row = *shape;
    row.target = winner->target;
    copy_choices(&row, winner);
    if (MIN(winner->a_alignment, MIN(winner->b_alignment, winner->c_alignment)) < 16)
        for (int i = 0; i < COUNT_OF(alignments); i++)
            config_copy_field(&row, winner,
                              alignments[i]); /* as a call of these sizes is looked up */
    if (row.m_end == AUTO) {
        row.m_end = shape->m + 1;
        row.m = shape->m / 2 + 1;
    }
    return row;
}

/* Where a line begins, or with `with_comments` those that stand right above it, below a blank. */
static const char *start_of(Span text, int line, bool with_comments)
{
    const char *comments = NULL;
    for (int number = 1; number < line && !span_is_empty(text); number++) {
        Span passed = span_trim(span_next_line(&text));
        if (span_is_empty(passed))
            comments = text.at;
        else if (*passed.at != '#')
            comments = NULL;
    }
    return with_comments && comments ? comments : text.at;
}

/* What the table sets for all its rows must not reach one that was timed without. */
static void write_row(const Config *shared, const Config *row, Text *out)
{
    if (out->length > 0 && !strchr("\r\n", out->data[out->length - 1]))
        text_add(out, "\n");
    text_add(out, "[row]\n");
    config_write(row, NULL, out);
    for (Field field = 0; field < FIELD_COUNT; field++)
        if (config_is_set(shared, field) && !config_says(row, field)) {
            text_printf(out, "%s = ", config_key(field));
            config_write_value(row, field, out);
            text_add(out, "\n");
        }
}

static void write_comments(Span text, Text *out)
{
    while (!span_is_empty(text)) {
        Span line = span_next_line(&text);
        const char *comment = span_find(line, "#");
        if (comment < line.end || span_is_empty(span_trim(line)))
            text_printf(out, "%.*s\n", (int)(line.end - comment), comment);
    }
}

void tuning_add_row(Span text, const Table *table, const Config *row, Text *out)
{
    Config top = *row, shared;
    top.m = row->m_end - 1;
    config_init(&shared);
    const char *rows = table->count ? start_of(text, table->rows[0].line, false) : text.end;
    config_read(&shared, text.at, (size_t)(rows - text.at), NULL, NULL);

    const TableRow *rival = table_find(table, &top);
    bool replaces = rival && rival->config.m == row->m && rival->config.m_end == row->m_end &&
                    rival->config.target == row->target;
    Span old = {rival ? start_of(text, rival->line, !replaces) : text.end, text.end};
    if (!replaces)
        old.end = old.at;
    else if (rival + 1 < table->rows + table->count)
        old.end = start_of(text, rival[1].line, false);
    text_append(out, text.at, (size_t)(old.at - text.at));
    write_row(&shared, row, out);
    write_comments(replaces ? old : span_of("\n"), out);
    text_append(out, old.end, (size_t)(text.end - old.end));
}
