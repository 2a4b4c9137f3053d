#include "src/plan/spec/target.h"
#include "src/config/field.h"

enum {
    KB = 1024,
    AMPERE = RUNS_ON_LATER_CARDS,
    ADA = AMPERE | HAS_FP8,
    GEFORCE = ADA | HAS_PDL | HAS_BF16_ATOMICS,
    HOPPER = HAS_TMA | HAS_FP8 | HAS_PDL | HAS_BF16_ATOMICS,
    BLACKWELL = HOPPER | HAS_CLC | HAS_FP4,
};

/* clang-format off */
#define B200 {148, {0, 148, 74, 45, 33, 26, 22, 15, 15}}
#define H100 {132, {0, 132, 66, 39, 30, 22, 17, 15, 15}}
static const TargetInfo targets[] = {
    [TARGET_SM100A] = {FAMILY_SM100, BLACKWELL, 16, 100, 86, 227 * KB, B200},
    [TARGET_SM100F] = {FAMILY_SM100, BLACKWELL | RUNS_ON_SAME_MAJOR, 16, 100, 88, 227 * KB, B200},
    [TARGET_SM103A] = {FAMILY_SM100, BLACKWELL, 16, 103, 88, 227 * KB, B200},
    [TARGET_SM90A]  = {FAMILY_SM90,  HOPPER,     8,  90, 80, 227 * KB, H100},
    [TARGET_SM80]   = {FAMILY_SM80,  AMPERE,     1,  80, 78, 163 * KB, {108, {0, 108}}},
    [TARGET_SM86]   = {FAMILY_SM80,  AMPERE,     1,  86, 78,  99 * KB, {84, {0, 84}}},
    [TARGET_SM89]   = {FAMILY_SM80,  ADA,        1,  89, 78,  99 * KB, {128, {0, 128}}},
    [TARGET_SM120]  = {FAMILY_SM80,  GEFORCE,    1, 120, 87,  99 * KB, {170, {0, 170}}},
    [TARGET_SM121]  = {FAMILY_SM80,  GEFORCE,    1, 121, 88,  99 * KB, {48, {0, 48}}},
};
/* clang-format on */

const TargetInfo *target_info(Target target)
{
    return &targets[target];
}

const char *target_with(unsigned families, unsigned features)
{
    const TargetInfo *oldest = NULL;
    for (const TargetInfo *t = targets; t < targets + COUNT_OF(targets); t++)
        if (families >> t->family & 1 && !(features & ~t->features) &&
            (!oldest || t->capability < oldest->capability))
            oldest = t;
    return config_word(FIELD_TARGET, oldest ? (int)(oldest - targets) : TARGET_NATIVE);
}

bool target_runs_on(Target target, int capability)
{
    const TargetInfo *t = &targets[target];
    if (t->features & RUNS_ON_SAME_MAJOR)
        return capability / 10 == t->capability / 10 && capability != 101; /* a family of its own */
    return t->features & RUNS_ON_LATER_CARDS ? capability >= t->capability
                                             : capability == t->capability;
}

/* The newer is better, and of two as new, the one that runs on fewer cards. */
static int rank_of(Target target)
{
    return 2 * targets[target].capability + !(targets[target].features & RUNS_ON_SAME_MAJOR);
}

Target target_for(int capability)
{
    Target best = TARGET_NATIVE;
    for (Target t = 0; t < COUNT_OF(targets); t++)
        if (target_runs_on(t, capability) && (best == TARGET_NATIVE || rank_of(t) > rank_of(best)))
            best = t;
    return best;
}

int cuda_version_for(int ptx_version)
{
    return ptx_version <= 85 ? ptx_version + 40 : ptx_version <= 87 ? 128 : 129;
}
