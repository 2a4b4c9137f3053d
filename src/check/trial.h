/*
 * A trial is one problem with seeded inputs, on the host and on a device:
 *
 *     trial_make, trial_upload, trial_run for each kernel, trial_free
 *
 * To launch in some other way, put trial_reset before it and trial_judge after it.
 */
#pragma once

#include "src/check/case.h"
#include "src/check/verdict.h"
#include "src/runtime/driver.h"
#include "src/runtime/problem.h"

typedef struct {
    Config config;
    Case spec;
    TensorSpec demands[TENSOR_COUNT]; /* of which `alignment`, `strided` and `constant` matter */

    Array arrays[TENSOR_COUNT];   /* an output is filled only by trial_download */
    Array unpacked[TENSOR_COUNT]; /* the values of one that is bf12 */
    bool written[TENSOR_COUNT];
    bool in_place; /* c starts as a copy of the residual's array */
    bool out_of_memory;

    const Driver *driver;
    CUdeviceptr buffers[TENSOR_COUNT];
    Problem problem; /* ready to launch after trial_upload and trial_reserve */
} Trial;

static inline const Array *trial_values(const Trial *trial, Tensor tensor)
{
    return trial->arrays[tensor].type == TYPE_BF12 ? &trial->unpacked[tensor]
                                                   : &trial->arrays[tensor];
}

/*
 * Makes the inputs on the host. With a plan, pass its config and contract, and strides are padded
 * to its alignment. With a NULL contract they follow the config's, or need none if it names none.
 * Call trial_free whether or not any of these functions fail.
 */
Status trial_make(Trial *trial, const Config *config, const Contract *contract, const Case *spec,
                  Error *err);

/* Allocates each input at its exact size in the current context, and copies it there. */
Status trial_upload(Trial *trial, const Driver *driver, Error *err);

/* Copies one input again, after the caller has changed its array. */
Status trial_update(Trial *trial, Tensor tensor, Error *err);

/* Gives the problem exactly the workspace that the kernel needs. */
Status trial_reserve(Trial *trial, const sm100emit_kernel *kernel, Error *err);

/* Poisons the outputs, or restores one that is updated in place, and waits until that is done. */
Status trial_reset(Trial *trial, Error *err);

/* Waits for the device and fetches the outputs. */
Status trial_download(Trial *trial, Error *err);

/* Holds the outputs on the host against the reference. A wrong one is a verdict, not a failure. */
Status trial_compare(const Trial *trial, Verdict *verdict, Error *err);

/* Downloads and compares. */
Status trial_judge(Trial *trial, Verdict *verdict, Error *err);

/* Reserves, resets, launches and judges. With a NULL kernel it goes through sm100emit_run. */
Status trial_run(Trial *trial, const sm100emit_kernel *kernel, Verdict *verdict, Error *err);

void trial_free(Trial *trial);
