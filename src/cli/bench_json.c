#include "src/base/math.h"
#include "src/cli/bench_report.h"
#include "src/config/field.h"
#include "src/config/write.h"

void report_json_head(const Session *session, Text *out)
{
    const Method *method = &session->method;
    text_add(out, "{\"device\": ");
    text_json_string(out, session->card.name);
    text_printf(
        out, ", \"driver\": %d, \"rounds\": %d, \"turn_us\": %.0f, \"rotation_bytes\": %zu}\n",
        session->card.driver_version, method->rounds, method->turn_us, method->rotation_bytes);
}

static void add_string(Text *out, const char *key, const char *value)
{
    text_printf(out, ", \"%s\": ", key);
    text_json_string(out, value);
}

static void add_times(Text *out, const double *us)
{
    static const char *const names[] = {[SETTING_CHAINED] = "chained", [SETTING_ALONE] = "alone"};
    const char *separator = "";
    text_add(out, "{");
    for (Setting setting = 0; setting < SETTING_COUNT; setting++) {
        if (us[setting] > 0) {
            text_printf(out, "%s\"%s\": %.3f", separator, names[setting], us[setting]);
            separator = ", ";
        }
    }
    text_add(out, "}");
}

/* Values are spelled as in a config, so that the pairs can be passed back as words. */
static void add_config(Text *out, const Config *config)
{
    text_printf(out, ", \"config\": {\"target\": \"%s\"",
                config_word(FIELD_TARGET, config->target));
    for (Field field = 0; field < FIELD_COUNT; field++) {
        if (field != FIELD_TARGET && config_is_set(config, field)) {
            text_printf(out, ", \"%s\": \"", config_key(field));
            config_write_value(config, field, out);
            text_add(out, "\"");
        }
    }
    text_add(out, "}");
}

static void add_measurements(Text *out, const Result *result)
{
    const Work *work = &result->work;
    text_printf(out,
                ", \"flops\": %.0f, \"bytes\": %.0f, \"weight_bytes\": %.0f, \"floor_us\": %.3f",
                work->flops, work->bytes, work->weight_bytes, work->floor_us);
    text_printf(
        out, ", \"checked\": %s, \"us\": ", result->outcome == OUTCOME_PASSED ? "true" : "false");
    add_times(out, result->us);
    text_add(out, ", \"peers\": {");
    if (result->peer_us[SETTING_CHAINED] + result->peer_us[SETTING_ALONE] > 0) {
        text_add(out, "\"cuBLASLt\": ");
        add_times(out, result->peer_us);
    }
    text_add(out, "}");
    if (result->peer_why[0])
        add_string(out, "no_peer", result->peer_why);
}

void report_json(const Session *session, const BenchCase *item, const Result *result, Text *out)
{
    const Config *config = &item->config;
    Text variant = {0};
    case_write_variant(item, &variant);
    out->failed |= variant.failed;
    text_printf(out, "{\"line\": %d", item->line);
    add_string(out, "group", item->group);
    text_printf(out, ", \"M\": %d, \"N\": %d, \"K\": %d, \"batch\": %d", config->m,
                MAX(config->n, 0), config->k, MAX(config->batch_size, 1));
    add_string(out, "routing", session->method.skewed ? "skewed" : "uniform");
    add_string(out, "variant", variant.failed ? "" : variant.data);
    if (result_has_time(result))
        add_measurements(out, result);
    else
        add_string(out, "error", result->why);
    if (result->outcome != OUTCOME_REFUSED)
        add_config(out, &result->resolved);
    text_add(out, "}\n");
    text_free(&variant);
}
