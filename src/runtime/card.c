#include "src/runtime/card.h"
#include "src/config/field.h"
#include "src/runtime/grid.h"

/* Never launched: the driver answers questions of occupancy only about a function. */
static const char probe_ptx[] = ".version 7.8\n.target sm_90\n.address_size 64\n"
                                ".visible .entry probe()\n{\n    ret;\n}\n";

static Status count_sms(const Context *context, CUdevice device, int *count, Error *err)
{
    const Driver *driver = context->driver;
    CUdevResource share = {0};
    /* A green context, or one under MPS, has only a share of the device. */
    if (driver->cuCtxGetDevResource &&
        !driver->cuCtxGetDevResource(context->handle, &share, CU_DEV_RESOURCE_TYPE_SM) &&
        share.sm.smCount) {
        *count = (int)share.sm.smCount;
        return SM100EMIT_OK;
    }
    return CU(driver, cuDeviceGetAttribute,
              (count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device), err);
}

Status card_identify(const Context *context, Card *card, Error *err)
{
    const Driver *driver = context->driver;
    CUdevice device = 0;
    int major = 0, minor = 0;
    *card = (Card){0};
    TRY(CU(driver, cuCtxGetDevice, (&device), err));
    TRY(CU(driver, cuDeviceGetName, (card->name, sizeof card->name - 1, device), err));
    TRY(CU(driver, cuDriverGetVersion, (&card->driver_version), err));
    TRY(CU(driver, cuDeviceGetAttribute,
           (&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device), err));
    TRY(CU(driver, cuDeviceGetAttribute,
           (&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device), err));
    card->capability = 10 * major + minor;
    return count_sms(context, device, &card->device.sm_count, err);
}

/* With all of an SM's shared memory, only one CTA fits on it. */
static Status count_clusters(const Driver *driver, CUmodule module, int shared_bytes,
                             Device *device, Error *err)
{
    CUfunction probe = NULL;
    TRY(CU(driver, cuModuleGetFunction, (&probe, module, "probe"), err));
    TRY(CU(driver, cuFuncSetAttribute,
           (probe, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes), err));
    for (int size = 2; size <= MAX_CLUSTER_SIZE; size++) {
        Grid grid = {.threads = 128, .shared_bytes = shared_bytes, .cluster = {size, 1, 1}};
        TRY(grid_resident_clusters(driver, probe, &grid, device->sm_count, &device->resident[size],
                                   err));
    }
    return SM100EMIT_OK;
}

static Status describe(const Context *context, void *argument, Error *err)
{
    const Driver *driver = context->driver;
    Card *card = argument;
    TRY(card_identify(context, card, err));
    card->device.resident[1] = card->device.sm_count;
    Target target = target_for(card->capability);
    if (target == TARGET_NATIVE || target_info(target)->largest_cluster == 1)
        return SM100EMIT_OK;

    /* The usual card needs no probe, and so runs the very PTX that is emitted without a GPU. */
    const TargetInfo *usual = target_info(target);
    if (card->device.sm_count == usual->device.sm_count) {
        card->device = usual->device;
        return SM100EMIT_OK;
    }
    CUmodule module = NULL;
    TRY(CU(driver, cuModuleLoadData, (&module, probe_ptx), err));
    Status status = count_clusters(driver, module, usual->shared_bytes, &card->device, err);
    Status unloaded = CU(driver, cuModuleUnload, (module), status ? NULL : err);
    return status ? status : unloaded;
}

Status card_describe(const Context *context, Card *card, Error *err)
{
    return context_set_up(context, describe, card, err);
}

Status card_settle_target(const Card *card, Config *config, Error *err)
{
    int major = card->capability / 10, minor = card->capability % 10;
    Target best = target_for(card->capability);
    if (best == TARGET_NATIVE)
        return fail(err, SM100EMIT_EMISSING,
                    "%s has compute capability %d.%d; 8.0 or later is needed", card->name, major,
                    minor);
    if (config->target == TARGET_NATIVE)
        config->target = (int)best;
    int version = card->driver_version / 1000 * 10 + card->driver_version % 1000 / 10;
    const TargetInfo *target = target_info(config->target);
    if (target->largest_cluster > 1 && target->ptx_version < CLUSTER_SPLIT_PTX &&
        version < cuda_version_for(CLUSTER_SPLIT_PTX))
        config->cuda_version = cuda_version_for(target->ptx_version);
    if (!target_runs_on(config->target, card->capability))
        return fail(err, SM100EMIT_EMISSING,
                    "%s has compute capability %d.%d and cannot run %s; try target = %s",
                    card->name, major, minor, config_word(FIELD_TARGET, config->target),
                    config_word(FIELD_TARGET, (int)best));
    return SM100EMIT_OK;
}

Status context_adopt(const Driver *driver, Card *card, Error *err)
{
    Context context;
    TRY(context_find(driver, NULL, NULL, &context, err));
    TRY(CU(driver, cuCtxSetCurrent, (context.handle), err));
    return card_describe(&context, card, err);
}
