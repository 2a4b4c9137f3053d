/* Loading and unloading. */
#include "src/runtime/kernel.h"

#include <stdlib.h>

#include "emit/emit.h"
#include "src/runtime/card.h"
#include "src/runtime/trace.h"

typedef struct {
    const Plan *plan;
    const void *image;
    LoadedPlan *kernel;
} Loading;

static Status refuse_driver(const Plan *plan, const Card *card, Error *err)
{
    int needed = cuda_version_for(plan->ptx_version);
    return fail(err, SM100EMIT_EMISSING,
                "the NVIDIA driver is for CUDA %d.%d; PTX %d.%d for %s needs one for CUDA %d.%d or "
                "later",
                card->driver_version / 1000, card->driver_version % 1000 / 10,
                plan->ptx_version / 10, plan->ptx_version % 10,
                config_word(FIELD_TARGET, plan->config.target), needed / 10, needed % 10);
}

/* Threads compile libraries side by side, where they would take turns with modules. */
static Status load_module(const Loading *loading, const Card *card, Error *err)
{
    const Driver *driver = loading->kernel->context.driver;
    Library *library = &loading->kernel->library;
    *library = (Library){.options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
                         .values = {library->log, device_pointer(sizeof library->log - 1)}};
    CUlibrary handle = NULL;
    CUresult result =
        driver->cuLibraryLoadData(&handle, loading->image, library->options, library->values,
                                  COUNT_OF(library->options), NULL, NULL, 0);
    if (result == CUDA_SUCCESS) {
        library->handle = handle;
        result = driver->cuLibraryGetModule(&loading->kernel->module, handle);
    }
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return refuse_driver(loading->plan, card, err);
    if (result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND)
        return fail(err, SM100EMIT_EMISSING,
                    "the NVIDIA driver's PTX compiler, libnvidia-ptxjitcompiler.so.1, is missing");
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_OUT_OF_MEMORY && *library->log)
        return fail(err, SM100EMIT_EDRIVER, "the PTX did not compile: %s", library->log);
    return driver_check(driver, library->handle ? "cuLibraryGetModule" : "cuLibraryLoadData",
                        result, err);
}

static Status load_entry(const LoadedPlan *kernel, const Launch *launch, const Card *card,
                         LoadedEntry *entry, Error *err)
{
    const Driver *driver = kernel->context.driver;
    /* Graphs hold dependent launches only from CUDA 12.3, and an ordinary launch is right too. */
    bool dependent = launch->dependent && card->driver_version >= 12030;
    entry->grid = (Grid){launch->threads, launch->shared_bytes, launch->cluster, dependent};
    int size = grid_cluster_size(&entry->grid), sm_count = card->device.sm_count, resident = 0;
    TRY(CU(driver, cuModuleGetFunction, (&entry->function, kernel->module, launch->entry), err));
    TRY(CU(driver, cuFuncSetAttribute,
           (entry->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, launch->shared_bytes),
           err));
    /* With the whole carve-out, a dependent kernel fits beside the one before it. */
    TRY(CU(driver, cuFuncSetAttribute,
           (entry->function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 100), err));
    if (size > MAX_CLUSTER_SIZE)
        TRY(CU(driver, cuFuncSetAttribute,
               (entry->function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1), err));
    TRY(grid_resident_clusters(driver, entry->function, &entry->grid, sm_count, &resident, err));
    if (resident == 0)
        return fail(err, SM100EMIT_EMISSING,
                    "a cluster of %d CTAs does not fit on this context's %d SMs of %s", size,
                    sm_count, card->name);

    entry->most_clusters = MAX_CLUSTERS;
    if (launch->ctas_per_sm) {
        int ctas = launch->ctas_per_sm * sm_count;
        if (kernel->contract.max_sms != AUTO)
            ctas = MIN(ctas, kernel->contract.max_sms);
        entry->most_clusters = MAX(MIN(resident, ctas / size), 1);
    }
    return SM100EMIT_OK;
}

static Status load(const Context *context, void *argument, Error *err)
{
    const Loading *loading = argument;
    LoadedPlan *kernel = loading->kernel;
    Config config = loading->plan->config;
    Card card;
    kernel->last_call = aligned_alloc(_Alignof(Call), sizeof(Call));
    if (!kernel->last_call)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    atomic_flag_clear(&kernel->last_call->taken);
    kernel->last_call->laid_out = false;
    TRY(formulas_sort(&kernel->contract, &kernel->formulas, err));
    TRY(card_identify(context, &card, err));
    TRY(card_settle_target(&card, &config, err));
    kernel->capability = card.capability;
    TRY(load_module(loading, &card, err));
    for (int i = 0; i < kernel->contract.launch_count; i++)
        TRY(load_entry(kernel, &kernel->contract.launches[i], &card, &kernel->entries[i], err));
    return SM100EMIT_OK;
}

static Status load_image(const Context *context, const Plan *plan, const void *image,
                         LoadedPlan **out, Error *err)
{
    LoadedPlan *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    kernel->context = *context;
    kernel->contract = plan->contract;
    double start = trace_clock();
    Status status = context_set_up(context, load, &(Loading){plan, image, kernel}, err);
    if (status) {
        kernel_free(kernel);
        return status;
    }
    trace_log("loaded %s in %.1f ms", plan->contract.launches[0].entry, trace_clock() - start);
    *out = kernel;
    return SM100EMIT_OK;
}

Status kernel_load(const Context *context, const Plan *plan, const void *image, LoadedPlan **kernel,
                   Error *err)
{
    *kernel = NULL;
    if (image)
        return load_image(context, plan, image, kernel, err);
    Text ptx = {0};
    Status status = emit_ptx(plan, &ptx, err);
    if (!status) {
        trace_dump(plan->contract.launches[0].entry, &ptx);
        status = load_image(context, plan, ptx.data, kernel, err);
    }
    text_free(&ptx);
    return status;
}

static Status unload(const Context *context, void *library, Error *err)
{
    return CU(context->driver, cuLibraryUnload, (library), err);
}

void kernel_free(LoadedPlan *kernel)
{
    if (!kernel)
        return;
    /* A library outlives its contexts. */
    if (kernel->library.handle && context_is_alive(&kernel->context))
        context_set_up(&kernel->context, unload, kernel->library.handle, NULL);
    else if (kernel->library.handle)
        unload(&kernel->context, kernel->library.handle, NULL);
    free(kernel->last_call);
    free(kernel);
}
