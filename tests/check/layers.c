/* The check of a layer that quantizes passes its kernels, and fails a small fault in any of them.
 */
#include "tests/check/kernels.h"

static const Case spec = {12, 160, 288, .batch = 1, .inputs = INPUTS_INTEGERS};

/* Only the reference sees these changes, which is as if the kernels made the opposite ones. */
static void enlarge(Array *scales)
{
    for (int64_t i = 0; i < scales->batches * scales->rows * scales->columns; i++) {
        int64_t batch = i / scales->columns / scales->rows;
        int64_t row = i / scales->columns % scales->rows, column = i % scales->columns;
        array_set(scales, batch, row, column, 1.02 * array_get(scales, batch, row, column));
    }
}

static void enlarge_first_scales(Trial *trial)
{
    enlarge(&trial->arrays[TENSOR_SCALE_B]);
}

static void enlarge_second_scales(Trial *trial)
{
    enlarge(&trial->arrays[TENSOR_SCALE_B2]);
}

static void drop_one_hidden_value(Trial *trial)
{
    Array *down = &trial->arrays[TENSOR_B2];
    for (int64_t i = 0; i < down->batches * down->rows; i++)
        array_set(down, i / down->rows, i % down->rows, down->columns - 1, 0);
}

static void test_layer(const char *words)
{
    static const struct {
        const char *name;
        void (*make)(Trial *trial);
    } faults[] = {
        {"gate and up 2% off fail", enlarge_first_scales},
        {"a down projection 2% off fails", enlarge_second_scales},
        {"dropping one hidden value fails", drop_one_hidden_value},
    };
    Subject subject = subject_of(words, true);
    Error err;
    must(subject_open(&subject, &err), &err);
    report(passes(&subject, &spec), words);
    for (int i = 0; i < COUNT_OF(faults); i++) {
        Trial trial;
        Verdict verdict;
        must(subject_prepare(&subject, &spec, &trial, &err), &err);
        must(trial_run(&trial, NULL, &verdict, &err), &err);
        faults[i].make(&trial);
        must(trial_compare(&trial, &verdict, &err), &err);
        report(verdict.flaws[FLAW_WRONG].count > 0, faults[i].name);
        trial_free(&trial);
    }
    subject_close(&subject);
}

static void test_layers(void)
{
    if (target_info(target)->capability < 89) {
        skip("this target has no FP8");
        return;
    }
    test_layer("kind=mlp scaling=row use_norm=1");
    test_layer("kind=moe num_experts=3 top_k=2 scaling=block128 use_bias=1");
}

int main(int argc, char **argv)
{
    return test_each_target(argc, argv, test_layers);
}
