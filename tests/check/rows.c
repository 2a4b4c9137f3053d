/* The one call as M changes. */
#include "tests/check/kernels.h"

static const sm100emit_kernel *kernel_for(const Subject *subject, int64_t m, const Case *spec)
{
    sm100emit_problem problem = sm100emit_problem_of(m, spec->n, spec->k);
    const sm100emit_kernel *kernel = NULL;
    Error err;
    must(sm100emit_best_kernel(&subject->config, &problem, &kernel, &err), &err);
    return kernel;
}

/* The simulator has time only for both sides of each change of kernel. */
static void test_every_m(void)
{
    enum { LAST = 300 };
    Subject subject = subject_of("", true);
    Case spec = {.n = 448, .k = 704, .batch = 1, .inputs = INPUTS_INTEGERS, .quick = !on_gpu()};
    Error err;
    must(subject_open(&subject, &err), &err);
    bool right = true;
    for (spec.m = 1; spec.m <= LAST && right; spec.m++) {
        spec.seed = (uint64_t)spec.m;
        if (on_gpu() || spec.m == 1 || spec.m == LAST ||
            kernel_for(&subject, spec.m - 1, &spec) != kernel_for(&subject, spec.m + 1, &spec))
            right = passes(&subject, &spec);
    }
    report(right, on_gpu() ? "every M from 1 to 300" : "each change of kernel up to M = 300");
    subject_close(&subject);
}

/* A's first row depends on the seed alone, and an f32 output shows any change in the order. */
static void test_batch_invariance(const char *name, const char *words)
{
    static const int row_counts[] = {1, 3, 70, 900};
    Subject subject = subject_of(words, true);
    subject.config.batch_invariant = true;
    subject.config.c_type = TYPE_F32;
    Case spec = {.n = on_gpu() ? 640 : 64, .k = on_gpu() ? 5120 : 2048, .batch = 1};
    Trial trials[COUNT_OF(row_counts)];
    Error err;
    must(subject_open(&subject, &err), &err);

    bool same = true;
    for (int i = 0; i < COUNT_OF(row_counts); i++) {
        spec.m = row_counts[i];
        must(subject_prepare(&subject, &spec, &trials[i], &err), &err);
        same &= trial_passes(&subject, &trials[i]);
        const Array *alone = &trials[0].arrays[TENSOR_C];
        for (int64_t j = 0; j < alone->columns; j++)
            same &= array_code(alone, 0, 0, j) == array_code(&trials[i].arrays[TENSOR_C], 0, 0, j);
    }
    report(same, name);
    for (int i = 0; i < COUNT_OF(row_counts); i++)
        trial_free(&trials[i]);
    subject_close(&subject);
}

static void test_rows(void)
{
    test_every_m();
    test_batch_invariance("a row's bits do not depend on M", "");
    test_batch_invariance("nor through an epilogue", "epilogue=swiglu use_bias=1 use_alpha=1");
}

int main(int argc, char **argv)
{
    return test_each_target(argc, argv, test_rows);
}
