/*
 * The stand-in for libcuda: what its files share. One lock guards all of it, and work runs
 * inside the call that asks for it, so a kernel's fault is the result of its launch.
 */
#pragma once

#include "src/sim/machine.h"

#define EXPORT __attribute__((visibility("default")))

/* The values of CUresult that the simulator gives. */
#define RESULTS(X)                                                                           \
    X(SUCCESS, 0, "no error")                                                                \
    X(ERROR_INVALID_VALUE, 1, "invalid argument")                                            \
    X(ERROR_OUT_OF_MEMORY, 2, "out of memory")                                               \
    X(ERROR_NOT_INITIALIZED, 3, "the driver is not initialized")                             \
    X(ERROR_INVALID_DEVICE, 101, "invalid device ordinal")                                   \
    X(ERROR_INVALID_IMAGE, 200, "the kernel image is invalid")                               \
    X(ERROR_INVALID_CONTEXT, 201, "invalid device context")                                  \
    X(ERROR_NO_BINARY_FOR_GPU, 209, "no kernel image fits the device")                       \
    X(ERROR_INVALID_PTX, 218, "the PTX did not compile")                                     \
    X(ERROR_UNSUPPORTED_PTX_VERSION, 222, "the PTX is newer than the driver")                \
    X(ERROR_INVALID_HANDLE, 400, "invalid resource handle")                                  \
    X(ERROR_ILLEGAL_STATE, 401, "the operation is illegal in the present state")             \
    X(ERROR_NOT_FOUND, 500, "named symbol not found")                                        \
    X(ERROR_ILLEGAL_ADDRESS, 700, "an illegal memory access")                                \
    X(ERROR_LAUNCH_TIMEOUT, 702, "the launch would never end")                               \
    X(ERROR_ILLEGAL_INSTRUCTION, 715, "an illegal instruction")                              \
    X(ERROR_MISALIGNED_ADDRESS, 716, "misaligned address")                                   \
    X(ERROR_LAUNCH_FAILED, 719, "the launch failed")                                         \
    X(ERROR_NOT_SUPPORTED, 801, "operation not supported")                                   \
    X(ERROR_STREAM_CAPTURE_UNSUPPORTED, 900, "not permitted while a stream is capturing")    \
    X(ERROR_STREAM_CAPTURE_INVALIDATED, 901, "an earlier error ended the capture")           \
    X(ERROR_STREAM_CAPTURE_MERGE, 902, "it would merge two captures")                        \
    X(ERROR_STREAM_CAPTURE_UNMATCHED, 903, "the capture did not begin in this stream")       \
    X(ERROR_STREAM_CAPTURE_UNJOINED, 904, "the capture has a stream that never joined back") \
    X(ERROR_STREAM_CAPTURE_ISOLATION, 905, "a capture would depend on work outside it")      \
    X(ERROR_STREAM_CAPTURE_IMPLICIT, 906, "the legacy stream would depend on a capture")     \
    X(ERROR_CAPTURED_EVENT, 907, "the event was last recorded in a capture")                 \
    X(ERROR_STREAM_CAPTURE_WRONG_THREAD, 908, "another thread began the capture")            \
    X(ERROR_INVALID_CLUSTER_SIZE, 912, "invalid cluster size")                               \
    X(ERROR_UNKNOWN, 999, "unknown error")

#define AS_ENUMERATOR(name, value, text) CUDA_##name = (value),
typedef enum { RESULTS(AS_ENUMERATOR) } Result;

typedef uint64_t DevicePointer;

#define TRY(call)                  \
    do {                           \
        Result tried = (call);     \
        if (tried != CUDA_SUCCESS) \
            return tried;          \
    } while (0)

/* Refuses the call, with the cause for sm100sim_report, unless the condition holds. */
#define REQUIRE(condition, error, ...)   \
    do {                                 \
        if (!(condition)) {              \
            driver_explain(__VA_ARGS__); \
            return CUDA_ERROR_##error;   \
        }                                \
    } while (0)

#define REQUIRE_POINTER(pointer) REQUIRE(pointer, INVALID_VALUE, "%s is null", #pointer)
#define REQUIRE_MEMORY(pointer) REQUIRE(pointer, OUT_OF_MEMORY, "the host is out of memory")

/* Holds the lock until the function returns. */
#define LOCK() __attribute__((cleanup(driver_unlock), unused)) bool locked = driver_lock()

/* Opens every driver function. */
#define ENTER(needs) \
    LOCK();          \
    TRY(driver_enter(__func__, needs))

/* Each includes the ones before it. */
typedef enum {
    NEEDS_NOTHING,
    NEEDS_INIT,
    NEEDS_CONTEXT,
    NEEDS_NO_CAPTURE, /* a call that a graph could not replay */
} Needs;

/* call.c */

bool driver_lock(void);
void driver_unlock(const bool *locked);
Result driver_enter(const char *function, Needs needs);
__attribute__((format(printf, 1, 2))) void driver_explain(const char *format, ...);
const SimOptions *driver_options(void);

/* object.c: whatever a handle names. A stale or foreign handle is refused, never followed. */

typedef struct Context Context;

typedef enum {
    OBJECT_CONTEXT,
    OBJECT_MEMORY,
    OBJECT_LIBRARY,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_GRAPH,
    OBJECT_GRAPH_EXEC,
} ObjectKind;

typedef struct Object {
    struct Object *next;
    struct Object *owner; /* it dies with its owner; NULL if it has none */
    ObjectKind kind;
    uint64_t id;                        /* never reused */
    void (*release)(struct Object *it); /* frees what it holds, if anything */
} Object;

/* Returns a zeroed struct that starts with an Object, or NULL. */
void *object_new(ObjectKind kind, size_t bytes, Object *owner);
uint64_t object_new_id(void);
void object_clear(const Object *owner); /* deletes all that it owns */
void object_delete(Object *object);
void *object_next(ObjectKind kind, const void *previous); /* the first, after NULL */
bool object_alive(const void *handle, ObjectKind kind);
Result object_check(const void *handle, ObjectKind kind);
Result object_destroy(void *handle, ObjectKind kind);

/* device.c */

enum { MAX_DEVICES = 16, DEFAULT_SHARED_BYTES = 48 << 10 };

Result device_check(int device);
uint32_t device_max_shared_bytes(void);

/* context.c */

struct Context {
    Object object;
    uint64_t public_id; /* a reset changes it */
    int device;
    int retains; /* of a primary context; 0 in a created one */
};

Context *context_current(void); /* NULL if the thread has none, or it was destroyed */

/* memory.c */

void memory_describe(Launch *launch); /* fills in the allocations and the constants */
bool memory_holds(DevicePointer address, size_t bytes);
uint8_t *memory_host(DevicePointer address);
uint8_t *memory_written_flags(DevicePointer address); /* NULL if all count as written */

/* module.c */

typedef struct {
    Object object; /* its module owns it, and its context owns that */
    const Entry *entry;
    uint32_t max_dynamic_shared_bytes;
    bool large_clusters; /* more than the portable 8 CTAs */
} Function;

uint32_t function_max_threads(const Function *function);

/* stream.c */

typedef struct Graph Graph;

typedef struct {
    Object object;
    bool blocking;    /* it synchronizes with the legacy stream */
    Graph *capture;   /* NULL unless capturing */
    size_t last_work; /* the capture's length after this stream's last addition */
    bool joined;      /* another stream of the capture has waited for all of that */
} Stream;

/* Something to run on a stream, now or in each launch of a graph. */
typedef struct Work {
    Result (*run)(const struct Work *work);
    bool is_kernel;
    const void *payload; /* a capture keeps a copy */
    size_t payload_bytes;
    union {
        struct {
            DevicePointer to, from;
            size_t bytes;
            unsigned direction;
        } copy;
        struct {
            DevicePointer to;
            size_t count, width;
            uint32_t value;
        } fill;
        struct {
            Launch launch;
            const Function *function;
            uint64_t function_id;
        } kernel;
    };
} Work;

bool stream_is_default(const Stream *stream);
Result stream_check(const Stream *stream);
Context *stream_context(const Stream *stream); /* of a checked stream */
Result stream_submit(Stream *stream, const Work *work);

/*
 * Of an unbroken chain of launches in one stream, it is known what may still be in flight. After
 * anything else, a dependent launch must expect any kernel before it.
 */
Overlap *stream_chain(void);
void stream_break_chain(void);

/* graph.c */

Result capture_add(Stream *stream, const Work *work);
void capture_join(Graph *capture, Stream *stream);
uint64_t capture_id(const Graph *capture);
Graph *capture_find(uint64_t id); /* NULL once it has ended */
void capture_invalidate(Graph *capture);
bool capture_allows_unsafe_call(void);
Result capture_allows_legacy_stream(void);
Result capture_allows_context_sync(void);
