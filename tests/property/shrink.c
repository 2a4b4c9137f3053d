/* Makes a failing case simpler, one step at a time, for as long as it still fails. */
#include "src/base/math.h"
#include "src/base/text.h"
#include "tests/property/modes.h"

typedef struct {
    Draw best;
    Mode *mode;
    Where where;
    Status status;
} Search;

static bool keep_if_failing(Search *search, const Draw *simpler)
{
    Result result = search->mode(simpler, search->where);
    text_free(&result.report);
    bool same = result.failed && result.status == search->status;
    if (same)
        search->best = *simpler;
    return same;
}

/* Automatic choices become explicit, so that they stay as the sizes change. */
static void pin_choices(Search *search)
{
    Plan plan;
    Draw pinned = search->best;
    if (pinned.one_call || plan_make(&plan, &pinned.config, NULL, NULL))
        return;
    FOR_CHOICES(field)
        config_copy_field(&pinned.config, &plan.config, field);
    keep_if_failing(search, &pinned);
}

static void drop_fields(Search *search)
{
    for (int field = FIELD_COUNT - 1; field >= 0; field--) {
        Draw simpler = search->best;
        config_unset(&simpler.config, field);
        if (field != FIELD_TARGET && field != FIELD_MMA_SHAPE &&
            config_is_set(&search->best.config, field))
            keep_if_failing(search, &simpler);
    }
}

static void simplify_case(Search *search)
{
    for (unsigned bit = 1; bit <= search->best.spec.arrangement; bit *= 2) {
        Draw simpler = search->best;
        simpler.spec.arrangement &= ~bit;
        if (search->best.spec.arrangement & bit)
            keep_if_failing(search, &simpler);
    }
    Draw simpler = search->best;
    simpler.spec.inputs = INPUTS_INTEGERS;
    keep_if_failing(search, &simpler);
}

/* Halves a size, keeping it a multiple of 16 while it can. `baked` follows it if it is set. */
static bool halve(int64_t *size, int *baked)
{
    if (*size <= 1)
        return false;
    *size = *size > 16 ? ROUND_UP(*size / 2, 16) : *size / 2;
    if (*baked != AUTO)
        *baked = (int)*size;
    return true;
}

static void shrink_sizes(Search *search)
{
    Draw draw;
    int64_t *sizes[] = {&draw.spec.batch, &draw.spec.m, &draw.spec.k, &draw.spec.n};
    int *baked[] = {&draw.config.batch_size, &draw.config.m, &draw.config.k, &draw.config.n};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        draw = search->best;
        while (halve(sizes[i], baked[i]) && keep_if_failing(search, &draw))
            continue;
    }
}

/* A refusal is left whole: a simpler config may be refused with good reason. */
Draw shrink(Draw draw, Mode *mode, Where where, Status status)
{
    Search search = {draw, mode, where, status};
    if (status == SM100EMIT_ECONFIG || status == SM100EMIT_EARGUMENT)
        return draw;
    pin_choices(&search);
    shrink_sizes(&search);
    drop_fields(&search);
    simplify_case(&search);
    drop_fields(&search);
    return search.best;
}
