/* Streams and events. Work has ended when its call returns, so they matter only to captures. */
#include "src/sim/driver/driver.h"

#include <time.h>

enum { STREAM_LEGACY = 1, STREAM_PER_THREAD = 2, STREAM_NON_BLOCKING = 1, EVENT_NO_TIMING = 2 };

typedef struct {
    Object object; /* its context owns it */
    bool timed, recorded;
    double milliseconds;
    uint64_t capture; /* the id of the capture that it was last recorded in, or 0 */
    Stream *stream;   /* there, the stream and how far it had come */
    size_t last_work;
} StreamEvent;

static Overlap chain;
static const Stream *chain_stream;

Overlap *stream_chain(void)
{
    return &chain;
}

__attribute__((destructor)) void stream_break_chain(void)
{
    machine_forget_overlap(&chain);
}

bool stream_is_default(const Stream *stream)
{
    return (uintptr_t)stream <= STREAM_PER_THREAD;
}

Result stream_check(const Stream *stream)
{
    if (!stream_is_default(stream))
        return object_check(stream, OBJECT_STREAM);
    REQUIRE(context_current(), INVALID_CONTEXT, "the default stream needs a current context");
    return CUDA_SUCCESS;
}

Context *stream_context(const Stream *stream)
{
    return stream_is_default(stream) ? context_current() : (Context *)stream->object.owner;
}

static Graph *capture_of(const Stream *stream)
{
    return stream_is_default(stream) ? NULL : stream->capture;
}

static Result stream_use(const Stream *stream)
{
    TRY(stream_check(stream));
    return (uintptr_t)stream <= STREAM_LEGACY ? capture_allows_legacy_stream() : CUDA_SUCCESS;
}

Result stream_submit(Stream *stream, const Work *work)
{
    TRY(stream_use(stream));
    if (capture_of(stream))
        return capture_add(stream, work);
    if (stream != chain_stream || !work->is_kernel)
        stream_break_chain();
    chain_stream = stream;
    return work->run(work);
}

/* An illegal call also spoils the capture that it touched. */
static Result refuse_in_capture(Graph *capture, Result result, const char *cause)
{
    if (capture)
        capture_invalidate(capture);
    driver_explain("%s", cause);
    return result;
}

EXPORT Result cuStreamCreate(Stream **stream, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_POINTER(stream);
    REQUIRE(flags <= STREAM_NON_BLOCKING, INVALID_VALUE, "unknown stream flags");
    *stream = object_new(OBJECT_STREAM, sizeof **stream, &context_current()->object);
    REQUIRE_MEMORY(*stream);
    (*stream)->blocking = flags != STREAM_NON_BLOCKING;
    return CUDA_SUCCESS;
}

EXPORT Result cuStreamDestroy_v2(Stream *stream)
{
    ENTER(NEEDS_INIT);
    return object_destroy(stream, OBJECT_STREAM);
}

EXPORT Result cuStreamGetCtx(Stream *stream, Context **context)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(context);
    TRY(stream_check(stream));
    *context = stream_context(stream);
    return CUDA_SUCCESS;
}

EXPORT Result cuStreamSynchronize(Stream *stream)
{
    ENTER(NEEDS_INIT);
    TRY(stream_use(stream));
    stream_break_chain();
    if (capture_of(stream))
        return refuse_in_capture(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                                 "the host cannot wait for a stream that is capturing");
    return CUDA_SUCCESS;
}

EXPORT Result cuStreamQuery(Stream *stream) __attribute__((alias("cuStreamSynchronize")));

/* Waiting for a captured event brings the stream into that capture. */
EXPORT Result cuStreamWaitEvent(Stream *stream, StreamEvent *event, unsigned flags)
{
    ENTER(NEEDS_INIT);
    REQUIRE(flags == 0, NOT_SUPPORTED, "the simulator has no external event nodes");
    TRY(stream_use(stream));
    TRY(object_check(event, OBJECT_EVENT));
    stream_break_chain();
    Graph *ours = capture_of(stream), *theirs = capture_find(event->capture);
    if (!theirs && ours && event->recorded)
        return refuse_in_capture(ours, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                                 "a capturing stream waits for an event outside the capture");
    if (!theirs)
        return CUDA_SUCCESS;
    if (stream_is_default(stream))
        return refuse_in_capture(theirs, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                                 "the default stream waits for a captured event");
    if (ours && ours != theirs)
        return refuse_in_capture(ours, CUDA_ERROR_STREAM_CAPTURE_MERGE,
                                 "a capturing stream waits for an event of another capture");
    if (event->stream == stream)
        return CUDA_SUCCESS;
    if (object_alive(event->stream, OBJECT_STREAM) && event->last_work == event->stream->last_work)
        event->stream->joined = true;
    capture_join(theirs, stream);
    return CUDA_SUCCESS;
}

EXPORT Result cuEventCreate(StreamEvent **event, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_POINTER(event);
    *event = object_new(OBJECT_EVENT, sizeof **event, &context_current()->object);
    REQUIRE_MEMORY(*event);
    (*event)->timed = !(flags & EVENT_NO_TIMING);
    return CUDA_SUCCESS;
}

EXPORT Result cuEventDestroy_v2(StreamEvent *event)
{
    ENTER(NEEDS_INIT);
    return object_destroy(event, OBJECT_EVENT);
}

EXPORT Result cuEventRecord(StreamEvent *event, Stream *stream)
{
    ENTER(NEEDS_INIT);
    TRY(object_check(event, OBJECT_EVENT));
    TRY(stream_use(stream));
    REQUIRE(event->object.owner == &stream_context(stream)->object, INVALID_HANDLE,
            "the event and the stream are in different contexts");
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    event->recorded = true;
    event->capture = capture_of(stream) ? capture_id(stream->capture) : 0;
    event->stream = stream;
    event->last_work = event->capture ? stream->last_work : 0;
    return CUDA_SUCCESS;
}

static Result event_observe(const StreamEvent *event)
{
    TRY(object_check(event, OBJECT_EVENT));
    stream_break_chain();
    if (event->capture)
        return refuse_in_capture(capture_find(event->capture), CUDA_ERROR_CAPTURED_EVENT,
                                 "the host cannot wait for an event recorded in a capture");
    return CUDA_SUCCESS;
}

EXPORT Result cuEventSynchronize(StreamEvent *event)
{
    ENTER(NEEDS_INIT);
    return event_observe(event);
}

/* The time that the simulator took, which says nothing about a card. */
EXPORT Result cuEventElapsedTime(float *milliseconds, StreamEvent *start, StreamEvent *end)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(milliseconds);
    TRY(event_observe(start));
    TRY(event_observe(end));
    REQUIRE(start->recorded && start->timed && end->recorded && end->timed, INVALID_HANDLE,
            "both events must be recorded, with timing");
    *milliseconds = (float)(end->milliseconds - start->milliseconds);
    return CUDA_SUCCESS;
}
