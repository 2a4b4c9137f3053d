#include "src/bench/tuning.h"

#include <stdlib.h>

#include "src/base/math.h"

typedef struct {
    Config configs[2 * MAX_HEAT]; /* some are refused, and some are the same kernel */
    uint64_t hashes[MAX_HEAT];
    Plan plan;
} Search;

static void copy_choices(Config *to, const Config *from)
{
    for (Field field = FIELD_FIRST_CHOICE; field < FIELD_COUNT; field++)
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
                     Cases *cases, Search *s, Error *err)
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
    if (shape->config.kind > KIND_GROUPED)
        return fail(err, SM100EMIT_ECONFIG,
                    "a tuning table has no rows for kind = %s; tune a layer's products one by "
                    "one, as gemm or grouped",
                    config_word(FIELD_KIND, shape->config.kind));
    if (cases->count > 0 && cases_share_problem(&cases->items[cases->count - 1], shape))
        return fail(err, SM100EMIT_ECONFIG,
                    "line %d repeats the problem before it; tune each variant in a run of its own",
                    shape->line);
    Search *s = malloc(sizeof *s);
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
    Config row = *shape;
    row.target = winner->target;
    copy_choices(&row, winner);
    if (MIN(winner->a_alignment, MIN(winner->b_alignment, winner->c_alignment)) < 16)
        for (Field field = FIELD_A_ALIGNMENT; field <= FIELD_C_ALIGNMENT; field++)
            config_copy_field(&row, winner, field); /* as a call of these sizes is looked up */
    if (row.m_end == AUTO) {
        row.m_end = shape->m + 1;
        row.m = shape->m / 2 + 1;
    }
    return row;
}

void tuning_write_table(const Table *table, const Config *row, Text *out)
{
    const TableRow *rival = NULL;
    if (row) {
        Config top = *row;
        top.m = row->m_end - 1;
        rival = table_find(table, &top);
    }
    for (int i = 0; i < table->count; i++) {
        const Config *old = &table->rows[i].config;
        bool yields = rival == &table->rows[i];
        if (yields)
            table_write_row(row, out);
        if (!yields || old->m != row->m || old->m_end != row->m_end || old->target != row->target)
            table_write_row(old, out);
    }
    if (row && !rival)
        table_write_row(row, out);
}
