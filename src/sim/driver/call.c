/* What every driver call goes through: the lock, the options, injected failures and reports. */
#include "src/sim/driver/driver.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static SimOptions card;
static bool initialized;
static uint64_t calls, failing_call;
static _Thread_local Report report;

bool driver_lock(void)
{
    return pthread_mutex_lock(&lock) == 0;
}

void driver_unlock(const bool *locked)
{
    if (*locked)
        pthread_mutex_unlock(&lock);
}

void driver_explain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(report.text, sizeof report.text, format, arguments);
    va_end(arguments);
}

Result driver_enter(const char *function, Needs needs)
{
    calls++;
    REQUIRE(calls != failing_call, OUT_OF_MEMORY, "%s was told to fail", function);
    REQUIRE(needs < NEEDS_INIT || initialized, NOT_INITIALIZED, "%s before cuInit", function);
    REQUIRE(needs < NEEDS_CONTEXT || context_current(), INVALID_CONTEXT,
            "%s needs a current context", function);
    REQUIRE(needs < NEEDS_NO_CAPTURE || capture_allows_unsafe_call(), STREAM_CAPTURE_UNSUPPORTED,
            "%s while a stream is capturing", function);
    return CUDA_SUCCESS;
}

/* For programs that load the simulator as their driver, and so never configure it. */
static int default_capability(void)
{
    const char *text = secure_getenv("SM100SIM_CAPABILITY");
    long capability = text ? strtol(text, NULL, 10) : 0;
    return capability >= 10 && capability < 1000 ? (int)capability : 100;
}

const SimOptions *driver_options(void)
{
    if (!card.major) {
        card.major = default_capability() / 10;
        card.minor = default_capability() % 10;
    }
    if (card.sm_count <= 0)
        card.sm_count = 8;
    if (card.device_count <= 0)
        card.device_count = 1;
    if (card.device_count > MAX_DEVICES)
        card.device_count = MAX_DEVICES;
    if (!card.driver_version)
        card.driver_version = 13000;
    return &card;
}

EXPORT void sm100sim_configure(const SimOptions *options)
{
    LOCK();
    card = *options;
    stream_break_chain();
}

EXPORT const char *sm100sim_report(void)
{
    return report.text;
}

EXPORT uint64_t sm100sim_fail_call(uint64_t nth)
{
    LOCK();
    failing_call = nth ? calls + nth : 0;
    return calls;
}

EXPORT Result cuInit(unsigned flags)
{
    ENTER(NEEDS_NOTHING);
    REQUIRE(flags == 0, INVALID_VALUE, "cuInit takes no flags");
    initialized = true;
    return CUDA_SUCCESS;
}

EXPORT Result cuDriverGetVersion(int *version)
{
    ENTER(NEEDS_NOTHING);
    REQUIRE_POINTER(version);
    *version = driver_options()->driver_version;
    return CUDA_SUCCESS;
}

/* Naming an error neither counts as a call nor replaces the error's report. */
static Result describe(Result result, bool by_name, const char **text)
{
#define AS_ROW(name, value, meaning) {CUDA_##name, "CUDA_" #name, meaning},
    static const struct {
        Result result;
        const char *name, *meaning;
    } rows[] = {RESULTS(AS_ROW)};

    if (!text)
        return CUDA_ERROR_INVALID_VALUE;
    *text = NULL;
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (rows[i].result == result)
            *text = by_name ? rows[i].name : rows[i].meaning;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

EXPORT Result cuGetErrorName(Result result, const char **name)
{
    return describe(result, true, name);
}

EXPORT Result cuGetErrorString(Result result, const char **meaning)
{
    return describe(result, false, meaning);
}
