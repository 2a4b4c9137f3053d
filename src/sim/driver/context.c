/* Contexts, and each thread's stack of them. */
#include "src/sim/driver/driver.h"

enum { MAX_STACK = 64 };

/* The id tells a destroyed context from a new one at the same address. */
typedef struct {
    Context *context;
    uint64_t id;
} Binding;

static _Thread_local Binding stack[MAX_STACK];
static _Thread_local int depth;

Context *context_current(void)
{
    if (depth == 0)
        return NULL;
    Binding top = stack[depth - 1];
    bool alive = object_alive(top.context, OBJECT_CONTEXT) && top.context->object.id == top.id;
    return alive ? top.context : NULL;
}

static Result push(Context *context)
{
    REQUIRE(depth < MAX_STACK, OUT_OF_MEMORY, "the thread has %d contexts stacked", depth);
    stack[depth++] = (Binding){context, context->object.id};
    return CUDA_SUCCESS;
}

static Result create(Context **context, int device)
{
    *context = object_new(OBJECT_CONTEXT, sizeof **context, NULL);
    REQUIRE_MEMORY(*context);
    (*context)->device = device;
    (*context)->public_id = object_new_id();
    return CUDA_SUCCESS;
}

static Context *primary_of(int device)
{
    Context *it = object_next(OBJECT_CONTEXT, NULL);
    while (it && !(it->retains && it->device == device))
        it = object_next(OBJECT_CONTEXT, it);
    return it;
}

EXPORT Result cuDevicePrimaryCtxRetain(Context **context, int device)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(context);
    TRY(device_check(device));
    *context = primary_of(device);
    if (!*context)
        TRY(create(context, device));
    (*context)->retains++;
    return CUDA_SUCCESS;
}

EXPORT Result cuDevicePrimaryCtxRelease_v2(int device)
{
    ENTER(NEEDS_INIT);
    TRY(device_check(device));
    Context *context = primary_of(device);
    REQUIRE(context, INVALID_CONTEXT, "device %d's primary context is not retained", device);
    if (--context->retains == 0)
        object_delete(&context->object);
    return CUDA_SUCCESS;
}

/* Frees all that the context owns. Its handle stays, under a new id. */
EXPORT Result cuDevicePrimaryCtxReset_v2(int device)
{
    ENTER(NEEDS_INIT);
    TRY(device_check(device));
    Context *context = primary_of(device);
    if (!context)
        return CUDA_SUCCESS;
    object_clear(&context->object);
    context->public_id = object_new_id();
    return CUDA_SUCCESS;
}

EXPORT Result cuCtxCreate_v2(Context **context, unsigned flags, int device)
{
    ENTER(NEEDS_INIT);
    (void)flags; /* they choose how the host waits, and it never does */
    REQUIRE_POINTER(context);
    TRY(device_check(device));
    TRY(create(context, device));
    Result result = push(*context);
    if (result != CUDA_SUCCESS)
        object_delete(&(*context)->object);
    return result;
}

EXPORT Result cuCtxDestroy_v2(Context *context)
{
    ENTER(NEEDS_INIT);
    TRY(object_check(context, OBJECT_CONTEXT));
    REQUIRE(!context->retains, INVALID_CONTEXT, "a primary context is released, not destroyed");
    if (context == context_current())
        depth--;
    object_delete(&context->object);
    return CUDA_SUCCESS;
}

EXPORT Result cuCtxPushCurrent_v2(Context *context)
{
    ENTER(NEEDS_INIT);
    TRY(object_check(context, OBJECT_CONTEXT));
    return push(context);
}

EXPORT Result cuCtxPopCurrent_v2(Context **context)
{
    ENTER(NEEDS_INIT);
    REQUIRE(depth > 0, INVALID_CONTEXT, "the thread has no context to pop");
    depth--;
    if (context)
        *context = stack[depth].context;
    return CUDA_SUCCESS;
}

EXPORT Result cuCtxSetCurrent(Context *context)
{
    ENTER(NEEDS_INIT);
    if (context)
        TRY(object_check(context, OBJECT_CONTEXT));
    if (depth > 0)
        depth--;
    return context ? push(context) : CUDA_SUCCESS;
}

EXPORT Result cuCtxGetCurrent(Context **context)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(context);
    *context = depth ? stack[depth - 1].context : NULL;
    return CUDA_SUCCESS;
}

EXPORT Result cuCtxGetDevice(int *device)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_POINTER(device);
    *device = context_current()->device;
    return CUDA_SUCCESS;
}

EXPORT Result cuCtxGetId(Context *context, unsigned long long *id)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(id);
    if (!context)
        context = context_current();
    TRY(object_check(context, OBJECT_CONTEXT));
    *id = context->public_id;
    return CUDA_SUCCESS;
}

EXPORT Result cuCtxSynchronize(void)
{
    ENTER(NEEDS_CONTEXT);
    stream_break_chain();
    return capture_allows_context_sync();
}
