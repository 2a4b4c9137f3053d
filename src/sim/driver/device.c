/* The card that the simulator pretends to be. */
#include "src/sim/driver/driver.h"

#include <stdio.h>

enum { RESERVED_SHARED_BYTES = 1024 };

Result device_check(int device)
{
    REQUIRE(device >= 0 && device < driver_options()->device_count, INVALID_DEVICE,
            "there is no device %d", device);
    return CUDA_SUCCESS;
}

uint32_t device_max_shared_bytes(void)
{
    const SimOptions *card = driver_options();
    if (card->major >= 9 && card->major <= 11)
        return MAX_SHARED_BYTES;
    bool a100 = card->major == 8 && (card->minor == 0 || card->minor == 7);
    return (a100 ? 163 : 99) << 10;
}

size_t device_memory_bytes(void)
{
    return (size_t)80 << 30;
}

EXPORT Result cuDeviceGetCount(int *count)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(count);
    *count = driver_options()->device_count;
    return CUDA_SUCCESS;
}

EXPORT Result cuDeviceGet(int *device, int ordinal)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(device);
    TRY(device_check(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

EXPORT Result cuDeviceGetName(char *name, int bytes, int device)
{
    ENTER(NEEDS_INIT);
    REQUIRE(name && bytes > 0, INVALID_VALUE, "there is no room for the name");
    TRY(device_check(device));
    const SimOptions *card = driver_options();
    (void)snprintf(name, (size_t)bytes, "simulated sm_%d%d", card->major, card->minor);
    return CUDA_SUCCESS;
}

EXPORT Result cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(bytes);
    TRY(device_check(device));
    *bytes = device_memory_bytes();
    return CUDA_SUCCESS;
}

EXPORT Result cuDeviceGetAttribute(int *value, int attribute, int device)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(value);
    TRY(device_check(device));
    const SimOptions *card = driver_options();
    int shared_bytes = (int)device_max_shared_bytes();
    const struct {
        int attribute, value;
    } rows[] = {
        {1, MAX_THREADS},                           /* MAX_THREADS_PER_BLOCK */
        {8, DEFAULT_SHARED_BYTES},                  /* MAX_SHARED_MEMORY_PER_BLOCK */
        {10, 32},                                   /* WARP_SIZE */
        {12, REGISTERS_PER_SM},                     /* MAX_REGISTERS_PER_BLOCK */
        {13, 1980000},                              /* CLOCK_RATE */
        {16, card->sm_count},                       /* MULTIPROCESSOR_COUNT */
        {36, 2619000},                              /* MEMORY_CLOCK_RATE */
        {37, 5120},                                 /* GLOBAL_MEMORY_BUS_WIDTH */
        {38, 50 << 20},                             /* L2_CACHE_SIZE */
        {39, 2048},                                 /* MAX_THREADS_PER_MULTIPROCESSOR */
        {75, card->major},                          /* COMPUTE_CAPABILITY_MAJOR */
        {76, card->minor},                          /* COMPUTE_CAPABILITY_MINOR */
        {81, shared_bytes + RESERVED_SHARED_BYTES}, /* MAX_SHARED_MEMORY_PER_MULTIPROCESSOR */
        {82, REGISTERS_PER_SM},                     /* MAX_REGISTERS_PER_MULTIPROCESSOR */
        {97, shared_bytes},                         /* MAX_SHARED_MEMORY_PER_BLOCK_OPTIN */
        {111, RESERVED_SHARED_BYTES},               /* RESERVED_SHARED_MEMORY_PER_BLOCK */
        {120, card->major >= 9},                    /* CLUSTER_LAUNCH */
        {127, card->major >= 9},                    /* TENSOR_MAP_ACCESS_SUPPORTED */
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (rows[i].attribute == attribute) {
            *value = rows[i].value;
            return CUDA_SUCCESS;
        }
    }
    driver_explain("the simulator does not know device attribute %d", attribute);
    return CUDA_ERROR_INVALID_VALUE;
}
