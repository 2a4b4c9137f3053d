/* The reference passes a plain fp32 kernel on the host, and fails each mistake that one makes. */
#include <math.h>

#include "src/base/text.h"
#include "tests/check/support.h"

typedef enum {
    NO_MISTAKE,
    SWAPS_GATE_AND_UP,
    DROPS_BIAS,
    DROPS_LAST_PRODUCT,
    APPROXIMATES_GELU,
    ROUNDS_TWICE,
    SUMS_IN_F16,
    REUSES_FIRST_SCALE,
    SKIPS_AN_ELEMENT,
    OVERRUNS_A_ROW,
    UNDERRUNS_THE_OUTPUT,
    SPOILS_ONE_TILE,
    SUMS_AS_HOPPER, /* no mistake, for FP8 */
    NEVER_PROMOTES,
} Mistake;

static float element(const Trial *trial, Tensor tensor, int64_t batch, int64_t row, int64_t column)
{
    const Array *array = &trial->arrays[tensor];
    return array->memory ? (float)array_get(array, batch, row, column) : 0;
}

/* Hopper lines 32 FP8 products and the running sum up with the largest, and keeps 14 bits of each.
 */
static float narrow_step(const Trial *trial, int64_t row, int64_t column, int64_t k, float sum)
{
    enum { DEPTH = 32 };
    float terms[DEPTH + 1] = {[DEPTH] = sum};
    float largest = fabsf(sum);
    for (int i = 0; i < DEPTH; i++) {
        terms[i] =
            element(trial, TENSOR_A, 0, row, k + i) * element(trial, TENSOR_B, 0, column, k + i);
        largest = fmaxf(largest, fabsf(terms[i]));
    }
    float unit = exp2f(logbf(largest) - 13), total = 0;
    for (int i = 0; i <= DEPTH; i++)
        total += truncf(terms[i] / unit) * unit;
    return total;
}

static float narrow_sum(const Trial *trial, int64_t row, int64_t column, int64_t promotion)
{
    float sum = 0;
    for (int64_t first = 0; first < trial->spec.k; first += promotion) {
        float partial = 0;
        for (int64_t k = first; k < first + promotion; k += 32)
            partial = narrow_step(trial, row, column, k, partial);
        sum += partial;
    }
    return sum;
}

/* Knows `pairs` and `halves`, and block128 scales. */
static float linear(const Trial *trial, Mistake mistake, int64_t batch, int64_t row, int64_t column)
{
    if (mistake == SUMS_AS_HOPPER || mistake == NEVER_PROMOTES)
        return narrow_sum(trial, row, column, mistake == NEVER_PROMOTES ? trial->spec.k : 128);
    float sum = 0;
    for (int64_t k = 0; k < trial->spec.k - (mistake == DROPS_LAST_PRODUCT); k++) {
        float product =
            element(trial, TENSOR_A, batch, row, k) * element(trial, TENSOR_B, batch, column, k);
        int64_t block = mistake == REUSES_FIRST_SCALE ? 0 : k / 128;
        if (trial->config.scaling == SCALING_BLOCK128)
            product *= element(trial, TENSOR_SCALE_A, batch, row, block) *
                       element(trial, TENSOR_SCALE_B, batch, column / 128, block);
        sum = mistake == SUMS_IN_F16 ? (float)number_round(TYPE_F16, sum + product) : sum + product;
    }
    float bias = mistake == DROPS_BIAS ? 0 : element(trial, TENSOR_BIAS, 0, 0, column);
    return trial->problem.alpha * sum + bias;
}

static float activated(const Trial *trial, Mistake mistake, int64_t batch, int64_t row, int64_t h)
{
    if (trial->config.epilogue == EPILOGUE_SWIGLU) {
        bool halves = trial->config.gate_up_layout == LAYOUT_HALVES;
        float gate = linear(trial, mistake, batch, row, halves ? h : 2 * h);
        float up = linear(trial, mistake, batch, row, halves ? trial->spec.n / 2 + h : 2 * h + 1);
        return gate * up / (1 + expf(mistake == SWAPS_GATE_AND_UP ? -up : -gate));
    }
    float x = linear(trial, mistake, batch, row, h);
    if (mistake == APPROXIMATES_GELU)
        return x * (1 + tanhf(0.7978846F * (x + 0.044715F * x * x * x))) / 2;
    return trial->config.epilogue == EPILOGUE_GELU ? x * (1 + erff(x * 0.70710678F)) / 2 : x;
}

static void run_on_host(Trial *trial, Mistake mistake)
{
    Array *c = &trial->arrays[TENSOR_C];
    memset(c->memory, POISON, c->bytes);
    for (int64_t i = mistake == SKIPS_AN_ELEMENT; i < c->batches * c->rows * c->columns; i++) {
        int64_t batch = i / c->columns / c->rows;
        int64_t row = i / c->columns % c->rows;
        int64_t column = i % c->columns;
        float y = activated(trial, mistake, batch, row, column);
        if (mistake == ROUNDS_TWICE)
            y = (float)number_round(c->type, y);
        if (mistake == SPOILS_ONE_TILE && row / 8 == 77 && column / 8 == 101)
            y += 64;
        array_set(c, batch, row, column, y + element(trial, TENSOR_RESIDUAL, batch, row, column));
    }
    if (mistake == OVERRUNS_A_ROW)
        array_set(c, 0, 3, c->columns, 0);
    if (mistake == UNDERRUNS_THE_OUTPUT)
        array_set(c, 0, 0, -1, 0);
}

static Verdict judge(const char *words, Case spec, Mistake mistake)
{
    Config config = config_of(words);
    Trial trial;
    Verdict verdict;
    Error err;
    if (trial_make(&trial, &config, NULL, &spec, &err))
        bail_out(err.message);
    run_on_host(&trial, mistake);
    if (trial_compare(&trial, &verdict, &err))
        bail_out(err.message);
    trial_free(&trial);
    return verdict;
}

static const struct {
    const char *name, *words;
    Mistake mistake;
    int k;
} mistakes[] = {
    {"swapping gate and up", "epilogue=swiglu", SWAPS_GATE_AND_UP, 70},
    {"swapping the halves", "epilogue=swiglu gate_up_layout=halves use_bias=1", SWAPS_GATE_AND_UP,
     70},
    {"dropping the bias", "use_bias=1 use_alpha=1 transpose_a=1 transpose_b=0", DROPS_BIAS, 70},
    {"dropping one product of 4096", "a_type=f16", DROPS_LAST_PRODUCT, 4096},
    {"dropping one FP8 product", "a_type=e4m3 target=sm_90a", DROPS_LAST_PRODUCT, 1024},
    {"gelu_tanh for gelu, in bf16", "epilogue=gelu", APPROXIMATES_GELU, 4096},
    {"rounding before the residual", "use_residual=1", ROUNDS_TWICE, 1024},
    {"summing in f16", "c_type=bf16", SUMS_IN_F16, 256},
    {"one scale for all of K", "a_type=e4m3 scaling=block128 c_type=f32", REUSES_FIRST_SCALE, 300},
};

static void test_mistakes(void)
{
    for (int i = 0; i < COUNT_OF(mistakes); i++) {
        const char *words = mistakes[i].words;
        Case spec = {9, 38, mistakes[i].k, .batch = 2, .seed = (uint64_t)i};
        spec.arrangement = ARRANGE_PADDED | ARRANGE_BROADCAST_B | ARRANGE_TRANSPOSED_SCALES;
        for (spec.inputs = 0; spec.inputs < INPUTS_COUNT; spec.inputs++) {
            Verdict good = judge(words, spec, NO_MISTAKE);
            ok(verdict_passed(&good) && good.compared, "a right kernel passes: %s", words);
        }
        spec.inputs = INPUTS_REAL;
        Verdict bad = judge(words, spec, mistakes[i].mistake);
        ok(bad.flaws[FLAW_WRONG].count > 0, "%s fails", mistakes[i].name);
    }
}

static void test_narrow_sums(void)
{
    static const struct {
        const char *name, *words;
        Mistake mistake;
        Case spec;
        bool passes;
    } sums[] = {
        {"one step of 14 bits passes", "", NEVER_PROMOTES, {200, 200, .k = 32}, true},
        {"promoted sums pass", "", SUMS_AS_HOPPER, {16, 16, .k = 16384}, true},
        {"sums never promoted fail", "", NEVER_PROMOTES, {16, 16, .k = 16384}, false},
        {"but pass as fast_accum", "fast_accum=1", NEVER_PROMOTES, {16, 16, .k = 16384}, true},
        {"14 bits fail on Blackwell", "target=sm_100a", SUMS_AS_HOPPER, {4, 4, .k = 128}, false},
    };
    for (int i = 0; i < COUNT_OF(sums); i++) {
        char words[96];
        snprintf(words, sizeof words, "target=sm_90a a_type=e4m3 c_type=f32 %s", sums[i].words);
        Case spec = sums[i].spec;
        spec.batch = 1;
        Verdict verdict = judge(words, spec, sums[i].mistake);
        ok(verdict_passed(&verdict) == sums[i].passes, "FP8: %s", sums[i].name);
    }
}

static void expect_report(Case spec, Mistake mistake, const char *part, const char *name)
{
    Verdict verdict = judge("", spec, mistake);
    Text report = {0};
    verdict_write(&verdict, &report);
    has_str(report.data, part, "%s", name);
    text_free(&report);
}

static void test_reports(void)
{
    Case spec = {5, 12, 3, .batch = 1, .row_stride[TENSOR_C] = 16};
    expect_report(spec, SKIPS_AN_ELEMENT, "never written, in rows 0..0, columns 0..0",
                  "an element that is left out is named");
    expect_report(spec, OVERRUNS_A_ROW, "overwritten, in rows 3..3, columns 12..12",
                  "a store between rows is named");
    expect_report(spec, UNDERRUNS_THE_OUTPUT, "c[0][0][-1]", "a store before the output is named");
}

static void test_sample(void)
{
    Case spec = {1100, 1100, 1, .batch = 1, .inputs = INPUTS_INTEGERS};
    Verdict verdict = judge("", spec, SPOILS_ONE_TILE);
    ok(verdict.compared < spec.m * spec.n, "a large output is sampled");
    ok(verdict.flaws[FLAW_WRONG].count > 0, "the sample finds one wrong tile of 8 by 8");
}

/* Where the formats' makers put things, against where an array finds them. */
static void test_addresses(void)
{
    Array tiled = {TYPE_UE8M0, 1, 200, 7, .tiled = true};
    Array packed = {TYPE_E2M1, 1, 2, 4, .tiled = false};
    if (!array_allocate(&tiled, (Placement){0}) || !array_allocate(&packed, (Placement){0}))
        bail_out("out of memory");
    array_set(&tiled, 0, 128 + 64 + 5, 6, 2);
    is_int(tiled.memory[3 * 512 + 5 * 16 + 2 * 4 + 2], 128, "tiled scales lie in 512-byte tiles");
    array_set(&packed, 0, 1, 2, 1);
    array_set(&packed, 0, 1, 3, -6);
    is_int(packed.memory[3], 0xF2, "the even e2m1 element is in the low nibble");
    array_free(&tiled);
    array_free(&packed);
}

int main(void)
{
    test_mistakes();
    test_narrow_sums();
    test_reports();
    test_sample();
    test_addresses();
    return done_testing();
}
