/* Problems too large for the simulator, and races that only many runs on a GPU can show. */
#include "src/base/hash.h"
#include "tests/check/kernels.h"

static uint64_t output_hash(const Trial *trial)
{
    return hash_bytes(trial->arrays[TENSOR_C].memory, trial->arrays[TENSOR_C].bytes, 0);
}

/* With one K tile, the epilogue is all that there is between two uses of a buffer. */
static void test_repeated_runs(void)
{
    enum { RUNS = 500 };
    Subject subject = subject_of("M=4096 N=4096 K=64", false);
    Trial trial;
    Error err;
    must(subject_open(&subject, &err), &err);
    must(subject_prepare(&subject, &(Case){4096, 4096, 64, .batch = 1}, &trial, &err), &err);
    bool same = trial_passes(&subject, &trial);
    uint64_t first = output_hash(&trial);
    for (int run = 1; run < RUNS && same; run++) {
        must(trial_reset(&trial, &err), &err);
        must(sm100emit_launch(subject.kernel, &trial.problem, &err), &err);
        must(trial_download(&trial, &err), &err);
        same = output_hash(&trial) == first;
    }
    report(same, "500 runs give the same bits");
    trial_free(&trial);
    subject_close(&subject);
}

static void test_concurrent_splits(const char *name, const char *words)
{
    enum { STREAMS = 4, RUNS = 1000 };
    Subject subject = subject_of(words, false);
    Trial trials[STREAMS];
    CUstream streams[STREAMS];
    Error err;
    must(subject_open(&subject, &err), &err);
    for (int i = 0; i < STREAMS; i++) {
        Case spec = {2, 128, 16384, .batch = 1, .seed = (uint64_t)i};
        must(subject_prepare(&subject, &spec, &trials[i], &err), &err);
        must(trial_reserve(&trials[i], subject.kernel, &err), &err);
        must(trial_reset(&trials[i], &err), &err);
        must(CU(subject.driver, cuStreamCreate, (&streams[i], CU_STREAM_NON_BLOCKING), &err), &err);
        trials[i].problem.stream = streams[i];
    }
    for (int run = 0; run < RUNS * STREAMS; run++)
        must(sm100emit_launch(subject.kernel, &trials[run % STREAMS].problem, &err), &err);

    bool right = true;
    for (int i = 0; i < STREAMS; i++) {
        Verdict verdict;
        Status status = trial_judge(&trials[i], &verdict, &err);
        right &= went_well(&subject, &trials[i].spec, status, &err, &verdict);
        subject.driver->cuStreamDestroy(streams[i]);
        trial_free(&trials[i]);
    }
    report(right, name);
    subject_close(&subject);
}

static void test_large(void)
{
    expect_right("70,001 batches", "", (Case){2, 8, 16, .batch = 70001});
    test_concurrent_splits("split-K on four streams", "M=2 N=128 K=16384 num_split_k=8");
    test_concurrent_splits("and through workspace", "M=2 N=128 K=16384 num_split_k=16");
    test_repeated_runs();
    expect_right("an A above 4 GiB", "", (Case){540001, 64, 4096, .inputs = INPUTS_INTEGERS});
    expect_right("a B above 2^32 elements", "a_type=e4m3",
                 (Case){16, 530000, 8192, .inputs = INPUTS_INTEGERS});
    expect_right("an output above 2^31 elements", "",
                 (Case){46501, 46400, 32, .inputs = INPUTS_INTEGERS});
}

int main(int argc, char **argv)
{
    return test_each_target(argc, argv, test_large);
}
