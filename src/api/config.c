/* Configs and tuning tables. */
#include <stdio.h>
#include <stdlib.h>

#include "src/api/api.h"
#include "src/config/field.h"
#include "src/config/reader.h"
#include "src/config/table.h"
#include "src/plan/sm90/small_m.h"

const char *sm100emit_version(void)
{
    return PACKAGE_VERSION;
}

static Status copy_config(const Config *value, Config **config, Error *err)
{
    *config = malloc(sizeof **config);
    if (!*config)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    **config = *value;
    return SM100EMIT_OK;
}

Status sm100emit_config_parse(const char *text, const char *source, Config **config, Error *err)
{
    CLEAR_RESULT(config);
    REQUIRE_POINTER(text);
    Config parsed;
    config_init(&parsed);
    TRY(config_read(&parsed, text, strlen(text), source ? source : "config", err));
    return copy_config(&parsed, config, err);
}

Status sm100emit_config_set(Config *config, const char *word, Error *err)
{
    REQUIRE_POINTER(config);
    REQUIRE_POINTER(word);
    Config changed = *config;
    TRY(config_read_word(&changed, word, err));
    *config = changed;
    return SM100EMIT_OK;
}

void sm100emit_config_free(Config *config)
{
    free(config);
}

Status sm100emit_table_parse(const char *text, const char *source, Table **table, Error *err)
{
    CLEAR_RESULT(table);
    REQUIRE_POINTER(text);
    Table *parsed = calloc(1, sizeof *parsed);
    if (!parsed)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    Status status = table_read(parsed, text, strlen(text), source ? source : "table", err);
    if (status)
        sm100emit_table_free(parsed);
    else
        *table = parsed;
    return status;
}

void sm100emit_table_free(Table *table)
{
    if (table)
        table_free(table);
    free(table);
}

/* Arguments go through the reader, so that they meet the same checks as a config's text. */
static Status set_word(Config *config, Field field, const char *value, Error *err)
{
    char word[128];
    snprintf(word, sizeof word, "%s=%s", config_key(field), value);
    return config_read_word(config, word, err);
}

static Status set_number(Config *config, Field field, int value, Error *err)
{
    char number[16];
    snprintf(number, sizeof number, "%d", value);
    return set_word(config, field, number, err);
}

static Status read_small_m(const sm100emit_small_m *args, Config *config, Error *err)
{
    char cluster[48];
    snprintf(cluster, sizeof cluster, "%dx%dx%d", args->cluster_shape[0], args->cluster_shape[1],
             args->cluster_shape[2]);
    TRY(set_word(config, FIELD_TARGET, "sm_90a", err));
    TRY(set_word(config, FIELD_A_TYPE, args->a_type ? args->a_type : "bf16", err));
    TRY(set_word(config, FIELD_B_TYPE, args->b_type ? args->b_type : "bf16", err));
    TRY(set_word(config, FIELD_C_TYPE, args->c_type ? args->c_type : "bf16", err));
    TRY(set_word(config, FIELD_CLUSTER_SHAPE, cluster, err));
    TRY(set_number(config, FIELD_PRIORITIZE_COMPUTE_OVER_CTAS,
                   args->prioritize_compute_over_ctas != 0, err));
    TRY(set_number(config, FIELD_TRANSPOSE_B, args->transpose_b != 0, err));
    TRY(set_number(config, FIELD_M, args->m, err));
    TRY(set_number(config, FIELD_N, args->n, err));
    TRY(set_number(config, FIELD_K, args->k, err));
    TRY(set_number(config, FIELD_NUM_SPLIT_K, args->num_k_partitions, err));
    TRY(set_number(config, FIELD_NUM_CONSUMER, args->num_consumer, err));
    TRY(set_number(config, FIELD_PARTITIONED_MULTICAST, args->partitioned_multicast != 0, err));
    TRY(set_number(config, FIELD_PDL_LEVEL, (int)args->pdl_level, err));
    if (args->k_group_size)
        TRY(set_number(config, FIELD_K_GROUP_SIZE, args->k_group_size, err));
    if (args->num_pipeline_stages)
        TRY(set_number(config, FIELD_NUM_PIPELINE_STAGES, args->num_pipeline_stages, err));
    return SM100EMIT_OK;
}

Status sm100emit_swapAB_smallM(const sm100emit_small_m *args, Config **config, Error *err)
{
    CLEAR_RESULT(config);
    REQUIRE_POINTER(args);
    Config chosen;
    config_init(&chosen);
    TRY(read_small_m(args, &chosen, err));
    TRY(plan_swap_ab_small_m(&chosen, &target_info(TARGET_SM90A)->device, err));
    return copy_config(&chosen, config, err);
}
