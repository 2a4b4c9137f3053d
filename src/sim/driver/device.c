/* The card that the simulator pretends to be. */
#include "src/sim/driver/driver.h"

#include <stdio.h>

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

EXPORT Result cuDeviceGetAttribute(int *value, int attribute, int device)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(value);
    TRY(device_check(device));
    const SimOptions *card = driver_options();
    const struct {
        int attribute, value;
    } rows[] = {
        {16, card->sm_count}, /* MULTIPROCESSOR_COUNT */
        {75, card->major},    /* COMPUTE_CAPABILITY_MAJOR */
        {76, card->minor},    /* COMPUTE_CAPABILITY_MINOR */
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
