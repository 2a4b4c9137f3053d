#include "src/plan/target.h"

#include "src/base/math.h"

enum { KB = 1024 };

/* Cards without clusters have only clusters of one. */
static const TargetInfo targets[] = {
    [TARGET_SM100A] =
        {FAMILY_SM100, 100, 86, 227 * KB, {148, {0, 148, 74, 45, 33, 26, 22, 15, 15}}},
    [TARGET_SM100F] =
        {FAMILY_SM100, 100, 88, 227 * KB, {148, {0, 148, 74, 45, 33, 26, 22, 15, 15}}},
    [TARGET_SM103A] =
        {FAMILY_SM100, 103, 88, 227 * KB, {148, {0, 148, 74, 45, 33, 26, 22, 15, 15}}},
    [TARGET_SM90A] = {FAMILY_SM90, 90, 80, 227 * KB, {132, {0, 132, 66, 39, 30, 22, 17, 15, 15}}},
    [TARGET_SM80] = {FAMILY_SM80, 80, 78, 163 * KB, {108, {0, 108}}},
    [TARGET_SM86] = {FAMILY_SM80, 86, 78, 99 * KB, {84, {0, 84}}},
    [TARGET_SM89] = {FAMILY_SM80, 89, 78, 99 * KB, {128, {0, 128}}},
    [TARGET_SM120] = {FAMILY_SM80, 120, 87, 99 * KB, {170, {0, 170}}},
    [TARGET_SM121] = {FAMILY_SM80, 121, 88, 99 * KB, {48, {0, 48}}},
};

const TargetInfo *target_info(Target target)
{
    return &targets[target];
}

bool target_runs_on(Target target, int capability)
{
    int own = targets[target].capability;
    if (target == TARGET_SM100F)
        return capability / 10 == own / 10 && capability != 101; /* a family of its own */
    return targets[target].family == FAMILY_SM80 ? capability >= own : capability == own;
}

Target target_for(int capability)
{
    static const Target best_first[] = {TARGET_SM100A, TARGET_SM103A, TARGET_SM100F,
                                        TARGET_SM90A,  TARGET_SM121,  TARGET_SM120,
                                        TARGET_SM89,   TARGET_SM86,   TARGET_SM80};
    for (int i = 0; i < COUNT_OF(best_first); i++)
        if (target_runs_on(best_first[i], capability))
            return best_first[i];
    return TARGET_NATIVE;
}

int cuda_version_for(int ptx_version)
{
    return ptx_version <= 85 ? ptx_version + 40 : ptx_version <= 87 ? 128 : 129;
}
