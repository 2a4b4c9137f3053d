#include "src/check/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>

#include "src/base/math.h"
#include "src/plan/spec/contract_write.h"

static bool comes_before(const Finding *a, const Finding *b)
{
    for (int side = 0; side < 3; side++)
        if (a->at[side] != b->at[side])
            return a->at[side] < b->at[side];
    return a->tensor < b->tensor;
}

static void keep_if_early(Finding first[FINDINGS_KEPT], int64_t count, const Finding *finding)
{
    int64_t i = MIN(count, FINDINGS_KEPT);
    for (; i > 0 && comes_before(finding, &first[i - 1]); i--)
        if (i < FINDINGS_KEPT)
            first[i] = first[i - 1];
    if (i < FINDINGS_KEPT)
        first[i] = *finding;
}

static void widen_box(Findings *findings, const int64_t low[3], const int64_t high[3])
{
    for (int side = 0; side < 3; side++) {
        if (!findings->count || low[side] < findings->low[side])
            findings->low[side] = low[side];
        if (!findings->count || high[side] > findings->high[side])
            findings->high[side] = high[side];
    }
}

static void note(Verdict *verdict, Flaw flaw, Finding finding)
{
    Findings *findings = &verdict->flaws[flaw];
    widen_box(findings, finding.at, finding.at);
    keep_if_early(findings->first, findings->count++, &finding);
}

void verdict_merge(Verdict *total, const Verdict *part)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    total->compared += part->compared;
    total->tolerance_used = fmax(total->tolerance_used, part->tolerance_used);
    for (int flaw = 0; flaw < FLAW_COUNT; flaw++) {
        Findings *to = &total->flaws[flaw];
        const Findings *from = &part->flaws[flaw];
        if (from->count)
            widen_box(to, from->low, from->high);
        for (int i = 0; i < MIN(from->count, FINDINGS_KEPT); i++)
            keep_if_early(to->first, to->count + i, &from->first[i]);
        to->count += from->count;
    }
    pthread_mutex_unlock(&lock);
}

static bool is_allowed(DataType type, double got, Estimate want)
{
    if (isinf(want.error))
        return true;
    if (isnan(want.value) || isnan(got))
        return isnan(want.value) && isnan(got);
    if (got < want.value)
        return got >= number_round(type, want.value - want.error);
    return got <= number_round(type, want.value + want.error);
}

void verdict_compare(Verdict *verdict, const Array *output, int64_t batch, int64_t row,
                     int64_t column, Estimate want)
{
    double got = array_get(output, batch, row, column);
    verdict->compared++;
    if (!is_allowed(output->type, got, want)) {
        note(verdict, FLAW_WRONG, (Finding){output->tensor, {batch, row, column}, got, want});
    } else if (want.error > 0 && fabs(got) < number_max(output->type)) {
        double beyond_rounding = fabs(got - want.value) - number_spacing(output->type, got) / 2;
        verdict->tolerance_used = fmax(verdict->tolerance_used, beyond_rounding / want.error);
    }
}

typedef struct {
    Verdict *total;
    const Array *output, *before;
} Scan;

/* `line` is the one that the bytes are reported as lying in, before or after. */
static void expect_unchanged(const Scan *scan, Range range, int64_t line, Verdict *verdict)
{
    const Array *output = scan->output;
    int64_t lines = array_line_count(output) / output->batches;
    for (size_t i = range.begin; i < range.end; i++) {
        uint8_t old = scan->before ? scan->before->memory[i] : POISON;
        if (output->memory[i] == old)
            continue;
        double bytes = (double)i - (double)array_line(output, line).begin;
        int64_t column = (int64_t)floor(bytes * 8 / type_bits(output->type));
        note(verdict, FLAW_STRAY,
             (Finding){.tensor = output->tensor, .at = {line / lines, line % lines, column}});
    }
}

static void expect_gap(const Scan *scan, int64_t line, Verdict *verdict)
{
    Range parts[2];
    array_gap(scan->output, line, parts);
    for (int i = 0; i < 2; i++)
        expect_unchanged(scan, parts[i], MAX(line - 1, 0), verdict);
}

static void expect_written(const Array *output, int64_t batch, int64_t row, Verdict *verdict)
{
    uint32_t poison = UINT32_MAX >> (32 - type_bits(output->type));
    for (int64_t column = 0; column < output->columns; column++)
        if (array_code(output, batch, row, column) == poison)
            note(verdict, FLAW_UNWRITTEN,
                 (Finding){.tensor = output->tensor, .at = {batch, row, column}});
}

/* Scales are left to the comparison, as are the types to which poison is a number. */
static void scan_lines(void *context, int64_t first, int64_t end)
{
    const Scan *scan = context;
    const Array *output = scan->output;
    bool lines_are_rows = !output->tiled && !output->transposed;
    Verdict verdict = {0};
    for (int64_t line = first; line < end; line++) {
        expect_gap(scan, line, &verdict);
        int64_t row = line % output->rows;
        if (lines_are_rows && output->type != TYPE_E2M1 && output->type != TYPE_BF12 &&
            output->type != TYPE_I32)
            expect_written(output, line / output->rows, row, &verdict);
    }
    if (end == array_line_count(output))
        expect_gap(scan, end, &verdict);
    verdict_merge(scan->total, &verdict);
}

void verdict_scan(Verdict *verdict, const Array *output, const Array *before)
{
    Scan scan = {verdict, output, before};
    array_for_lines(output, scan_lines, &scan);
}

bool verdict_passed(const Verdict *verdict)
{
    for (int flaw = 0; flaw < FLAW_COUNT; flaw++)
        if (verdict->flaws[flaw].count)
            return false;
    return true;
}

static void write_place(const Findings *findings, Text *out)
{
    static const char *const sides[] = {"batches", "rows", "columns"};
    for (int side = findings->high[0] ? 0 : 1; side < 3; side++)
        text_printf(out, "%s %" PRId64 "..%" PRId64 "%s", sides[side], findings->low[side],
                    findings->high[side], side < 2 ? ", " : "\n");
}

static void write_finding(const Finding *finding, Flaw flaw, Text *out)
{
    text_printf(out, "    %s[%" PRId64 "][%" PRId64 "][%" PRId64 "]", tensor_name(finding->tensor),
                finding->at[0], finding->at[1], finding->at[2]);
    if (flaw == FLAW_WRONG)
        text_printf(out, " is %.9g, expected %.9g", finding->got, finding->want.value);
    if (finding->want.error > 0)
        text_printf(out, " within %.2g before rounding", finding->want.error);
    text_add(out, "\n");
}

void verdict_write(const Verdict *verdict, Text *out)
{
    static const char *const what[FLAW_COUNT] = {
        [FLAW_WRONG] = "elements are wrong",
        [FLAW_UNWRITTEN] = "elements were never written",
        [FLAW_STRAY] = "bytes outside the output were overwritten",
    };
    for (Flaw flaw = 0; flaw < FLAW_COUNT; flaw++) {
        const Findings *findings = &verdict->flaws[flaw];
        if (!findings->count)
            continue;
        text_printf(out, "  %" PRId64, findings->count);
        if (flaw == FLAW_WRONG)
            text_printf(out, " of %" PRId64 " compared", verdict->compared);
        text_printf(out, " %s, in ", what[flaw]);
        write_place(findings, out);
        for (int i = 0; i < MIN(findings->count, flaw == FLAW_WRONG ? FINDINGS_KEPT : 1); i++)
            write_finding(&findings->first[i], flaw, out);
    }
}
