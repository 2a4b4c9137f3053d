#include "src/runtime/memo.h"

#include <pthread.h>
#include <stdatomic.h>

enum { SETS = 4096, WAYS = 4 };

/* `version` is odd during a write. A reader trusts what it saw only if the version held still. */
typedef struct {
    _Atomic uint64_t version, low, high;
    _Atomic(const LoadedPlan *) kernel;
} MemoSlot;

static pthread_mutex_t writers = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(64) MemoSlot slots[SETS][WAYS];

const LoadedPlan *memo_find(MemoKey key)
{
    MemoSlot *set = slots[key.low % SETS];
    for (MemoSlot *slot = set; slot < set + WAYS; slot++) {
        uint64_t version = slot->version;
        if (slot->low != key.low || slot->high != key.high)
            continue;
        const LoadedPlan *kernel = slot->kernel;
        if (version % 2 == 0 && slot->version == version)
            return kernel;
    }
    return NULL;
}

static void write_slot(MemoSlot *slot, MemoKey key, const LoadedPlan *kernel)
{
    slot->version++;
    slot->low = key.low;
    slot->high = key.high;
    slot->kernel = kernel;
    slot->version++;
}

/* The slot written least often is the empty one, or else the oldest. */
void memo_add(MemoKey key, const LoadedPlan *kernel)
{
    pthread_mutex_lock(&writers);
    MemoSlot *set = slots[key.low % SETS], *oldest = set;
    for (MemoSlot *slot = set; slot < set + WAYS; slot++)
        if (slot->version < oldest->version)
            oldest = slot;
    if (!memo_find(key))
        write_slot(oldest, key, kernel);
    pthread_mutex_unlock(&writers);
}

void memo_clear(void)
{
    pthread_mutex_lock(&writers);
    for (int set = 0; set < SETS; set++)
        for (MemoSlot *slot = slots[set]; slot < slots[set] + WAYS; slot++)
            if (slot->kernel)
                write_slot(slot, (MemoKey){0}, NULL);
    pthread_mutex_unlock(&writers);
}
