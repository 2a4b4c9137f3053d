/* Every epilogue on huge, tiny, infinite and NaN inputs. */
#include <math.h>

#include "tests/check/kernels.h"

/* Around 88 an fp32 exponential overflows, at 7e12 a cube does, and at 2e19 a square. */
static const double extremes[] = {0,  1.2e-38, 1e-20, 1e-3, 1,    4,    7,    12,       20, 52,
                                  88, 89,      105,   1e4,  1e13, 1e20, 3e38, INFINITY, NAN};

enum { VALUES = 2 * COUNT_OF(extremes) };

static double extreme(int64_t index)
{
    return (index % 2 ? -1 : 1) * extremes[index / 2];
}

/* With K = 1 and A = 1, the sums are B. Rows 2i and 2i + 1 run through every pair of values. */
static void test_epilogue(Epilogue epilogue, DataType output)
{
    Subject subject = subject_of("alignment=16", false);
    subject.config.epilogue = epilogue;
    subject.config.c_type = output;
    Case spec = {1, 2 * VALUES * VALUES, 1, .batch = 1, .inputs = INPUTS_INTEGERS};
    Trial trial;
    Error err;
    must(subject_open(&subject, &err), &err);
    must(subject_prepare(&subject, &spec, &trial, &err), &err);

    array_set(&trial.arrays[TENSOR_A], 0, 0, 0, 1);
    for (int64_t pair = 0; pair < spec.n / 2; pair++) {
        array_set(&trial.arrays[TENSOR_B], 0, 2 * pair, 0, extreme(pair / VALUES));
        array_set(&trial.arrays[TENSOR_B], 0, 2 * pair + 1, 0, extreme(pair % VALUES));
    }
    must(trial_update(&trial, TENSOR_A, &err), &err);
    must(trial_update(&trial, TENSOR_B, &err), &err);

    char name[64];
    snprintf(name, sizeof name, "%s to %s", config_word(FIELD_EPILOGUE, (int)epilogue),
             type_name(output));
    report(trial_passes(&subject, &trial), name);
    trial_free(&trial);
    subject_close(&subject);
}

static void test_epilogues(void)
{
    for (Epilogue epilogue = 0; *config_word(FIELD_EPILOGUE, (int)epilogue) != '?'; epilogue++)
        test_epilogue(epilogue, TYPE_F32);
    test_epilogue(EPILOGUE_SWIGLU, TYPE_BF16);
    test_epilogue(EPILOGUE_RELU, TYPE_F16);
}

int main(int argc, char **argv)
{
    return test_each_target(argc, argv, test_epilogues);
}
