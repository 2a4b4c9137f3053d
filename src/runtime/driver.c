#include "src/runtime/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/base/math.h"

static const struct {
    const char *file, *advice;
} libraries[] = {
    [DRIVER_CUDA] = {"libcuda.so.1", "running a kernel needs an NVIDIA driver"},
    [DRIVER_SIM] = {"libsm100emit-sim.so", "the simulator is not installed"},
};

#define REQUIRED(name, suffix, parameters) {#name #suffix, offsetof(Driver, name), true},
#define OPTIONAL(name, suffix, parameters) {#name #suffix, offsetof(Driver, name), false},
static const struct {
    const char *symbol;
    size_t offset;
    bool required;
} members[] = {{"sm100sim_report", offsetof(Driver, report), false},
               DRIVER_FUNCTIONS(REQUIRED) DRIVER_OPTIONAL_FUNCTIONS(OPTIONAL)};

static const char fork_advice[] = "CUDA cannot be used in the child of a process that had used it; "
                                  "fork before the first use, or start the child with spawn";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Driver drivers[COUNT_OF(libraries)];
static _Atomic(const Driver *) selected;
static atomic_int in_use; /* drivers that are open or being opened */
static bool forked;

static void note_fork(void)
{
    forked = in_use > 0;
    if (forked)
        selected = NULL;
}

__attribute__((constructor)) static void watch_for_fork(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

DriverFunction driver_symbol(const Driver *driver, const char *name)
{
    return (DriverFunction)dlsym(driver->library, name);
}

static Status fill_table(Driver *driver, Error *err)
{
    for (int i = 0; i < COUNT_OF(members); i++) {
        DriverFunction function = driver_symbol(driver, members[i].symbol);
        if (!function && members[i].required)
            return fail(err, SM100EMIT_EMISSING,
                        "the NVIDIA driver lacks %s; one for CUDA 12.0 or later is needed",
                        members[i].symbol);
        memcpy((char *)driver + members[i].offset, &function, sizeof function);
    }
    return SM100EMIT_OK;
}

static Status load(DriverKind kind, Error *err)
{
    /* It is never closed: a driver leaves threads and exit handlers behind. */
    Driver driver = {.library = dlopen(libraries[kind].file, RTLD_NOW | RTLD_LOCAL)};
    if (!driver.library)
        return fail(err, SM100EMIT_EMISSING, "%s (%s)", libraries[kind].advice, dlerror());
    TRY(fill_table(&driver, err));
    Error cause;
    if (CU(&driver, cuInit, (0), &cause))
        return fail(err, SM100EMIT_EMISSING, "no GPU can be used: %s", cause.message);
    drivers[kind] = driver;
    return SM100EMIT_OK;
}

Status driver_open(DriverKind kind, const Driver **driver, Error *err)
{
    *driver = NULL;
    if (forked)
        return fail(err, SM100EMIT_EDRIVER, "%s", fork_advice);
    in_use++;
    pthread_mutex_lock(&lock);
    bool was_open = drivers[kind].library;
    Status status = was_open ? SM100EMIT_OK : load(kind, err);
    pthread_mutex_unlock(&lock);
    if (was_open || status)
        in_use--;
    if (!status)
        *driver = &drivers[kind];
    return status;
}

Status driver_current(const Driver **driver, Error *err)
{
    *driver = selected;
    if (*driver)
        return SM100EMIT_OK;
    const char *name = secure_getenv("SM100EMIT_DRIVER");
    bool simulated = name && strcmp(name, "sim") == 0;
    if (name && *name && !simulated && strcmp(name, "gpu") != 0)
        return fail(err, SM100EMIT_ECONFIG, "SM100EMIT_DRIVER is \"%s\"; try gpu or sim", name);
    TRY(driver_open(simulated ? DRIVER_SIM : DRIVER_CUDA, driver, err));
    selected = *driver;
    return SM100EMIT_OK;
}

void driver_select(const Driver *driver)
{
    selected = driver;
}

Status driver_fail(const Driver *driver, const char *call, CUresult result, Error *err)
{
    const char *name = NULL, *meaning = NULL;
    if (driver->cuGetErrorName(result, &name) || driver->cuGetErrorString(result, &meaning))
        return fail(err, SM100EMIT_EDRIVER, "%s: CUDA error %u", call, (unsigned)result);
    if (driver->report)
        meaning = driver->report();
    else if (result == CUDA_ERROR_NOT_INITIALIZED)
        meaning = fork_advice;
    Status status = result == CUDA_ERROR_OUT_OF_MEMORY ? SM100EMIT_ENOMEM : SM100EMIT_EDRIVER;
    return fail(err, status, "%s: %s: %s", call, name, meaning);
}
