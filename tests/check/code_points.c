/* Every code of every narrow format, under every kind of scale, widens to the reference's bits. */
#include <math.h>

#include "src/check/product.h"
#include "tests/check/kernels.h"

enum { DEPTH = 32 };

/* The first few are those that shuffled codes may have. */
static const double wide_scales[] = {1,    -0.0123, 0.7531,  0,    0x1p-100, -1023,   3e-5,
                                     6e-8, 65504,   -2500.5, 1e30, 0x1p121,  1.3e-38, -3e-40};
enum { MODEST_SCALES = 8, EVERY_BYTE = 256, LEAST_SHUFFLED = 127 - 100, MODEST_POWERS = 111 };

static int scale_count(const Config *c)
{
    if (c->scaling == SCALING_NONE || c->scaling == SCALING_ROW)
        return 1;
    if (type_bits(product_scale_type(c)) == 8)
        return c->shuffled_codes && c->scaling == SCALING_MXFP4 ? MODEST_POWERS : EVERY_BYTE;
    return c->shuffled_codes ? MODEST_SCALES : COUNT_OF(wide_scales);
}

static double scale_at(const Config *c, int64_t nth)
{
    DataType type = product_scale_type(c);
    int first = scale_count(c) == MODEST_POWERS ? LEAST_SHUFFLED : 0;
    return type_bits(type) == 8 ? number_decode(type, (uint32_t)(first + nth)) : wide_scales[nth];
}

static void fill(Array *array, int64_t row, double value)
{
    for (int64_t column = 0; array->memory && column < array->columns; column++)
        array_set(array, 0, row, column, value);
}

/* A is the identity, so the output is the weights. Each of their rows repeats one code. */
static void set_inputs(Trial *trial, int codes)
{
    const Config *c = &trial->config;
    Array *arrays = trial->arrays;
    for (int64_t i = 0; i < (int64_t)DEPTH * DEPTH; i++)
        array_set(&arrays[TENSOR_A], 0, i / DEPTH, i % DEPTH, i / DEPTH == i % DEPTH);
    for (int64_t row = 0; row < trial->spec.n; row++) {
        Range line = array_line(&arrays[TENSOR_B], row);
        memset(arrays[TENSOR_B].memory + line.begin, (int)(row % codes) * (codes == 16 ? 0x11 : 1),
               line.end - line.begin);
        fill(&arrays[TENSOR_SCALE_B], row / product_scale_block(c, true).rows,
             scale_at(c, row / codes));
        fill(&arrays[TENSOR_ZERO_B], row,
             (double)((row / codes * 5 + row % 3) % MIN(codes + 1, EVERY_BYTE)));
    }
}

static void test_format(const char *format, DataType activations)
{
    static const Tensor inputs[] = {TENSOR_A, TENSOR_B, TENSOR_SCALE_B, TENSOR_ZERO_B};
    Subject subject = subject_of(format, false);
    Config *c = &subject.config;
    c->a_type = (int)activations;
    c->c_type = TYPE_F32;
    c->m = c->k = DEPTH;
    config_fill_defaults(c);
    int codes = 1 << type_bits(c->b_type);
    Case spec = {DEPTH, (int64_t)codes * scale_count(c), DEPTH, .batch = 1,
                 .inputs = INPUTS_INTEGERS};
    Trial trial;
    Error err;
    must(subject_open(&subject, &err), &err);
    must(subject_prepare(&subject, &spec, &trial, &err), &err);
    set_inputs(&trial, codes);
    for (int i = 0; i < COUNT_OF(inputs); i++)
        if (trial.arrays[inputs[i]].memory)
            must(trial_update(&trial, inputs[i], &err), &err);

    char name[128];
    snprintf(name, sizeof name, "%s, under %s", format, type_name(activations));
    report(trial_passes(&subject, &trial), name);
    trial_free(&trial);
    subject_close(&subject);
}

#define GROUPS "scaling=group group_size=32 "

static void test_formats(void)
{
    static const char *const formats[] = {
        GROUPS "scale_type=bf16",
        GROUPS "scale_type=bf16 shuffled_codes=true",
        GROUPS "scale_type=bf16 use_zero_points=true",
        GROUPS "scale_type=f16 use_zero_points=true",
        GROUPS "scale_type=f16 shuffled_codes=true",
        GROUPS "b_type=int8 scale_type=bf16 use_zero_points=true",
        GROUPS "b_type=int8 scale_type=f16",
        GROUPS "b_type=e4m3 scale_type=f16",
        "b_type=int4 scaling=row",
        "b_type=int8 scaling=row",
        "b_type=e4m3",
        "b_type=e5m2",
        "scaling=block128",
        "scaling=mxfp4",
        "scaling=mxfp4 shuffled_codes=true",
        "scaling=nvfp4",
    };
    for (int i = 0; i < COUNT_OF(formats); i++) {
        test_format(formats[i], TYPE_BF16);
        test_format(formats[i], TYPE_F16);
    }
}

int main(int argc, char **argv)
{
    /* sm_80 has no instruction to convert FP8. */
    char *usual[] = {argv[0], "sim", "target=sm_90a", "target=sm_100a", "target=sm_80"};
    return argc > 1 ? test_each_target(argc, argv, test_formats)
                    : test_each_target(COUNT_OF(usual), usual, test_formats);
}
