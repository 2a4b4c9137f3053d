#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/hash.h"
#include "src/base/math.h"
#include "src/base/text.h"
#include "src/cli/bench_report.h"

static const struct {
    int most;
    const char *name;
} ranges[] = {{64, "M <= 64"}, {1023, "M 65 to 1023"}, {INT_MAX, "M >= 1024"}};

typedef struct {
    double log_sum;
    int count;
} Mean;

/* Of the cases of one group and variant in one range of M. */
typedef struct {
    Mean over_floor, speedups[SETTING_COUNT];
    double worst;
} Totals;

/* Fills the line up to this column. */
static void pad(Text *out, size_t line_start, int column)
{
    text_printf(out, "%*s", MAX(column - (int)(out->length - line_start), 1), "");
}

static void add_figure(Text *out, int width, int decimals, double value)
{
    if (value > 0 && isfinite(value))
        text_printf(out, " %*.*f", width, decimals, value);
    else
        text_printf(out, " %*s", width, "-");
}

static double speedup(const Result *result, Setting setting)
{
    return result->us[setting] > 0 ? result->peer_us[setting] / result->us[setting] : 0;
}

static double first_time(const Result *result)
{
    return result->us[result->us[SETTING_CHAINED] > 0 ? SETTING_CHAINED : SETTING_ALONE];
}

static void add_label(Text *out, const BenchCase *item)
{
    text_printf(out, "  %s ", item->group);
    case_write_variant(item, out);
    if (!out->failed && out->data[out->length - 1] == ' ')
        out->length--;
}

void report_table_head(const Session *session, Text *out)
{
    text_printf(out, "%s; microseconds a call\n", session->card.name);
    text_printf(out, "%-22s %7s %8s %8s %5s %8s %8s %5s %7s\n", "MxNxK", "floor", "chained",
                "cuBLASLt", "gain", "alone", "cuBLASLt", "gain", "TFLOP/s");
}

void report_table_row(const BenchCase *item, const Result *result, Text *out)
{
    size_t start = out->length;
    case_write_shape(item, out);
    pad(out, start, 22);
    if (result_has_time(result)) {
        add_figure(out, 7, 1, result->work.floor_us);
        for (Setting setting = 0; setting < SETTING_COUNT; setting++) {
            add_figure(out, 8, 2, result->us[setting]);
            add_figure(out, 8, 2, result->peer_us[setting]);
            add_figure(out, 5, 2, speedup(result, setting));
        }
        add_figure(out, 7, 0, result->work.flops / first_time(result) / 1e6);
    }
    add_label(out, item);
    if (!result_has_time(result))
        text_printf(out, ": %s: %s", result->outcome == OUTCOME_REFUSED ? "refused" : "FAILED",
                    result->why);
    else if (result->peer_why[0])
        text_printf(out, " (no peer: %s)", result->peer_why);
    text_add(out, "\n");
}

static void mean_add(Mean *mean, double value)
{
    if (value > 0) {
        mean->log_sum += log(value);
        mean->count++;
    }
}

static double mean_of(Mean mean)
{
    return mean.count ? exp(mean.log_sum / mean.count) : 0;
}

static void tally_add(Totals *tallies, const BenchCase *item, const Result *result)
{
    Totals *tally = tallies;
    while (item->config.m > ranges[tally - tallies].most)
        tally++;
    mean_add(&tally->over_floor, first_time(result) / result->work.floor_us);
    for (Setting setting = 0; setting < SETTING_COUNT; setting++) {
        double gain = speedup(result, setting);
        mean_add(&tally->speedups[setting], gain);
        if (gain > 0 && (tally->worst == 0 || gain < tally->worst))
            tally->worst = gain;
    }
}

static void add_tallies(Text *out, const Totals *tallies, const BenchCase *item)
{
    for (int i = 0; i < COUNT_OF(ranges); i++) {
        if (tallies[i].over_floor.count == 0)
            continue;
        text_printf(out, "%-15s %6d", ranges[i].name, tallies[i].over_floor.count);
        add_figure(out, 10, 2, mean_of(tallies[i].over_floor));
        for (Setting setting = 0; setting < SETTING_COUNT; setting++)
            add_figure(out, 12, 3, mean_of(tallies[i].speedups[setting]));
        add_figure(out, 10, 2, tallies[i].worst);
        add_label(out, item);
        text_add(out, "\n");
    }
}

/* Never 0, which marks a case that has no time or is counted already. */
static uint64_t label_hash(const BenchCase *item)
{
    Text label = {0};
    add_label(&label, item);
    uint64_t hash = label.failed ? 0 : hash_bytes(label.data, label.length, 0);
    text_free(&label);
    return hash | 1;
}

void report_table_summary(const Session *session, Text *out)
{
    const BenchCase *cases = session->cases.items;
    const Run *run = session->run;
    uint64_t *labels = calloc((size_t)run->count, sizeof *labels);
    out->failed |= !labels;
    if (!labels)
        return;
    for (int i = 0; i < run->count; i++)
        labels[i] = result_has_time(&run->results[i]) ? label_hash(&cases[i]) : 0;
    text_printf(out, "\n%-15s %6s %10s %12s %12s %10s\n", "Geometric means", "shapes", "time/floor",
                "gain chained", "gain alone", "worst gain");
    for (int first = 0; first < run->count; first++) {
        Totals tallies[COUNT_OF(ranges)] = {0};
        uint64_t label = labels[first];
        for (int i = first; label && i < run->count; i++) {
            if (labels[i] == label) {
                tally_add(tallies, &cases[i], &run->results[i]);
                labels[i] = 0;
            }
        }
        add_tallies(out, tallies, &cases[first]);
    }
    free(labels);
}
