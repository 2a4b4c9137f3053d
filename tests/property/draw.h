/* Seeded random configs, each with a problem to run. */
#pragma once

#include "src/check/random.h"
#include "src/check/subject.h"

/* X(name, word, the one case in so many that has it) */
#define FEATURES(X)                                                                          \
    X(CHOICES, "choices", 2)     /* a tile and other choices that the planner must accept */ \
    X(WILD, "wild", 5)           /* choices at random: whatever is accepted must be right */ \
    X(CANDIDATE, "candidate", 8) /* one of the configs that tuning would try */              \
    X(ONE_CALL, "one_call", 3)   /* with none of those three: through sm100emit_run */       \
    X(SPLIT_K, "split_k", 4)                                                                 \
    X(TRANSPOSES, "transposes", 3)                                                           \
    X(GATED, "gated", 3)                                                                     \
    X(EPILOGUE, "epilogue", 2) /* activation, bias, residual, alpha, output type */          \
    X(PARTS, "parts", 4)       /* B in several tensors */                                    \
    X(BATCHES, "batches", 5)                                                                 \
    X(UNALIGNED, "unaligned", 5)                                                             \
    X(FP8, "fp8", 5)                                                                         \
    X(MICROSCALED, "microscaled", 7) /* mxfp8, mxfp4 and nvfp4, where the target has them */ \
    X(WEIGHT_ONLY, "weight_only", 4) /* in place of those two */                             \
    X(GROUPED, "grouped", 8)                                                                 \
    X(LAYERS, "layers", 7) /* rowwise, mlp, moe or flatmm_sn */                              \
    X(EMPTY, "empty", 30)  /* M or K is 0 */                                                 \
    X(LARGE, "large", 10)  /* enough tiles for several waves of a real card */

#define FEATURE_ENUMERATOR(name, word, odds) FEATURE_##name,
typedef enum { FEATURES(FEATURE_ENUMERATOR) FEATURE_COUNT } Feature;

/* A bit for each Feature. */
typedef struct {
    unsigned always, never;
} FeatureMask;

typedef struct {
    Config config;
    Case spec;
    bool one_call;

    Random random;
    unsigned features;
} Draw;

Draw draw_case(uint64_t seed, Target target, FeatureMask mask);

/* For the generator's own files. */
void draw_choices(Draw *draw);
void draw_wild_choices(Draw *draw);
void draw_candidate(Draw *draw);
void draw_layer(Draw *draw);
/* What the length of the weights' rows must be a multiple of. */
int row_multiple_for(const Config *c);

static inline bool has(const Draw *draw, Feature feature)
{
    return draw->features >> feature & 1;
}

static inline bool one_in(Draw *draw, int count)
{
    return random_one_in(&draw->random, count);
}

static inline int between(Draw *draw, int low, int high)
{
    return random_int(&draw->random, low, high);
}

#define PICK(draw, ...) \
    ((const int[]){__VA_ARGS__}[between(draw, 0, sizeof((int[]){__VA_ARGS__}) / sizeof(int) - 1)])
