#include "src/plan/builder/keys.h"

/* A pasted config may spell out defaults that mean nothing where it is used. They are dropped. */
typedef struct {
    Field field;
    int value[3];
} Pasted;

/* clang-format off */
static const Pasted from_other_kinds[] = {
    {FIELD_N, {0}}, {FIELD_BATCH_SIZE, {1}}, {FIELD_B_ALIGNMENT, {16}}, {FIELD_SWAP_AB, {false}},
    {FIELD_EPILOGUE, {EPILOGUE_NONE}}, {FIELD_GATE_UP_LAYOUT, {LAYOUT_PAIRS}},
    {FIELD_CLUSTER_SHAPE, {2, 1, 1}}, {FIELD_CTA_GROUP, {2}}, {FIELD_IS_SMALL_BN, {false}},
    {FIELD_NUM_ACCUM_PIPELINE_STAGES, {2}}, {FIELD_NUM_CLC_PIPELINE_STAGES, {2}},
    {FIELD_K_GROUP_SIZE, {1}}, {FIELD_NUM_SPLIT_K, {1}}, {FIELD_BLOCK_SWIZZLE_SIZE, {0}},
    {FIELD_RASTER_ORDER, {RASTER_ALONG_M}}, {FIELD_COUNT, {0}}};
static const Pasted from_other_families[] = {
    {FIELD_CTA_GROUP, {1}}, {FIELD_CTA_GROUP, {2}}, {FIELD_IS_SMALL_BN, {false}},
    {FIELD_NUM_ACCUM_PIPELINE_STAGES, {1}}, {FIELD_NUM_ACCUM_PIPELINE_STAGES, {2}},
    {FIELD_NUM_CONSUMER, {1}}, {FIELD_PING_PONG, {false}}, {FIELD_ELASTIC_TILES, {false}},
    {FIELD_DEFER_STORES, {false}}, {FIELD_COUNT, {0}}};
/* clang-format on */

static bool drops(Config *c, Field field, const Pasted *pasted)
{
    for (; pasted->field != FIELD_COUNT && config_is_set(c, field); pasted++)
        if (pasted->field == field &&
            !memcmp(FIELD_IN(c, field), pasted->value, field_info[field].size))
            config_unset(c, field);
    return !config_is_set(c, field);
}

Status refuse_other_kinds_keys(Planning *p)
{
    Config *c = p->config;
    for (Field field = 0; field < FIELD_COUNT; field++)
        if (!(field_info[field].kinds >> c->kind & 1) && !drops(c, field, from_other_kinds))
            return REFUSE(p, field, "has no effect when kind is %s; leave it out",
                          config_word(FIELD_KIND, c->kind));
    return SM100EMIT_OK;
}

Status refuse_other_families_keys(Planning *p)
{
    for (Field field = 0; field < FIELD_COUNT; field++) {
        unsigned families = field_info[field].families;
        if (!(families >> p->target->family & 1) && !drops(p->config, field, from_other_families))
            return REFUSE(p, field, "it is for %s; leave it out", target_with(families, 0));
    }
    return SM100EMIT_OK;
}
