/* Stream capture. A graph is its work in the order of capture, which every dependency respects. */
#include "src/sim/driver/driver.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef enum { MODE_GLOBAL, MODE_THREAD_LOCAL, MODE_RELAXED } CaptureMode;

struct Graph {
    Object object; /* while it is being captured, the stream where that began owns it */
    Work *work;
    size_t count;
    CaptureMode mode;
    pthread_t thread;
    bool invalid;
};

static _Thread_local CaptureMode thread_mode;

static void leave_capture(const Graph *graph)
{
    for (Stream *it = NULL; (it = object_next(OBJECT_STREAM, it));)
        if (it->capture == graph)
            it->capture = NULL;
}

static void release_graph(Object *object)
{
    Graph *graph = (Graph *)object;
    leave_capture(graph);
    for (size_t i = 0; i < graph->count; i++)
        free((void *)graph->work[i].payload);
    free(graph->work);
}

static Result create(Graph **graph, ObjectKind kind, Object *owner)
{
    *graph = object_new(kind, sizeof **graph, owner);
    REQUIRE_MEMORY(*graph);
    (*graph)->object.release = release_graph;
    return CUDA_SUCCESS;
}

static Result append(Graph *graph, const Work *work)
{
    Work *grown = reallocarray(graph->work, graph->count + 1, sizeof *grown);
    REQUIRE_MEMORY(grown);
    graph->work = grown;
    void *payload = NULL;
    if (work->payload_bytes > 0) {
        payload = malloc(work->payload_bytes);
        REQUIRE_MEMORY(payload);
        memcpy(payload, work->payload, work->payload_bytes);
    }
    grown[graph->count] = *work;
    grown[graph->count++].payload = payload;
    return CUDA_SUCCESS;
}

Result capture_add(Stream *stream, const Work *work)
{
    REQUIRE(!stream->capture->invalid, STREAM_CAPTURE_INVALIDATED,
            "an earlier error spoiled the capture");
    TRY(append(stream->capture, work));
    capture_join(stream->capture, stream);
    return CUDA_SUCCESS;
}

void capture_join(Graph *capture, Stream *stream)
{
    stream->capture = capture;
    stream->last_work = capture->count;
    stream->joined = false;
}

uint64_t capture_id(const Graph *capture)
{
    return capture->object.id;
}

Graph *capture_find(uint64_t id)
{
    Graph *it = object_next(OBJECT_GRAPH, NULL);
    while (it && !(it->object.owner && it->object.id == id))
        it = object_next(OBJECT_GRAPH, it);
    return it;
}

void capture_invalidate(Graph *capture)
{
    capture->invalid = true;
}

/* Spoils the capture of each stream that objects, and says whether none did. */
static bool none_objects(bool (*objects)(const Stream *stream))
{
    bool none = true;
    for (Stream *it = NULL; (it = object_next(OBJECT_STREAM, it));) {
        if (it->capture && objects(it)) {
            capture_invalidate(it->capture);
            none = false;
        }
    }
    return none;
}

static bool forbids_unsafe_call(const Stream *stream)
{
    const Graph *capture = stream->capture;
    if (thread_mode == MODE_RELAXED || capture->mode == MODE_RELAXED)
        return false;
    return pthread_equal(capture->thread, pthread_self()) ||
           (thread_mode == MODE_GLOBAL && capture->mode == MODE_GLOBAL);
}

static bool in_current_context(const Stream *stream)
{
    return stream_context(stream) == context_current();
}

static bool blocks_legacy_stream(const Stream *stream)
{
    return stream->blocking && in_current_context(stream);
}

bool capture_allows_unsafe_call(void)
{
    return none_objects(forbids_unsafe_call);
}

Result capture_allows_legacy_stream(void)
{
    REQUIRE(none_objects(blocks_legacy_stream), STREAM_CAPTURE_IMPLICIT,
            "the legacy stream is used while a blocking stream is capturing");
    return CUDA_SUCCESS;
}

Result capture_allows_context_sync(void)
{
    REQUIRE(none_objects(in_current_context), STREAM_CAPTURE_UNSUPPORTED,
            "the host cannot wait for a context in which a stream is capturing");
    return CUDA_SUCCESS;
}

EXPORT Result cuThreadExchangeStreamCaptureMode(CaptureMode *mode)
{
    ENTER(NEEDS_INIT);
    REQUIRE(mode && *mode <= MODE_RELAXED, INVALID_VALUE, "an unknown capture mode");
    CaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

EXPORT Result cuStreamBeginCapture_v2(Stream *stream, CaptureMode mode)
{
    ENTER(NEEDS_INIT);
    REQUIRE(mode <= MODE_RELAXED, INVALID_VALUE, "an unknown capture mode");
    REQUIRE(!stream_is_default(stream), STREAM_CAPTURE_UNSUPPORTED,
            "the default stream cannot capture");
    TRY(stream_check(stream));
    REQUIRE(!stream->capture, ILLEGAL_STATE, "the stream is already capturing");
    TRY(create(&stream->capture, OBJECT_GRAPH, &stream->object));
    stream->capture->mode = mode;
    stream->capture->thread = pthread_self();
    return CUDA_SUCCESS;
}

static Result check_finished(const Graph *graph)
{
    REQUIRE(!graph->invalid, STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture");
    for (Stream *it = NULL; (it = object_next(OBJECT_STREAM, it));)
        REQUIRE(it->capture != graph || it->joined || &it->object == graph->object.owner,
                STREAM_CAPTURE_UNJOINED, "a stream entered the capture and never joined back");
    return CUDA_SUCCESS;
}

EXPORT Result cuStreamEndCapture(Stream *stream, Graph **captured)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(captured);
    *captured = NULL;
    TRY(stream_check(stream));
    REQUIRE(!stream_is_default(stream) && stream->capture, ILLEGAL_STATE,
            "the stream is not capturing");
    Graph *graph = stream->capture;
    REQUIRE(graph->object.owner == &stream->object, STREAM_CAPTURE_UNMATCHED,
            "the capture began in another stream");
    REQUIRE(graph->mode == MODE_RELAXED || pthread_equal(graph->thread, pthread_self()),
            STREAM_CAPTURE_WRONG_THREAD, "the capture began in another thread");
    Result result = check_finished(graph);
    if (result != CUDA_SUCCESS) {
        object_delete(&graph->object);
        return result;
    }
    leave_capture(graph);
    graph->object.owner = NULL;
    *captured = graph;
    return CUDA_SUCCESS;
}

EXPORT Result cuStreamIsCapturing(Stream *stream, int *status)
{
    enum { NONE, ACTIVE, INVALIDATED };

    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(status);
    TRY(stream_check(stream));
    *status = NONE;
    if (!stream_is_default(stream) && stream->capture)
        *status = stream->capture->invalid ? INVALIDATED : ACTIVE;
    return CUDA_SUCCESS;
}

EXPORT Result cuGraphInstantiateWithFlags(Graph **executable, Graph *graph,
                                          unsigned long long flags)
{
    ENTER(NEEDS_INIT);
    (void)flags; /* none of them changes what the work computes */
    REQUIRE_POINTER(executable);
    TRY(object_check(graph, OBJECT_GRAPH));
    Graph *copy = NULL;
    TRY(create(&copy, OBJECT_GRAPH_EXEC, NULL));
    Result result = CUDA_SUCCESS;
    for (size_t i = 0; i < graph->count && result == CUDA_SUCCESS; i++)
        result = append(copy, &graph->work[i]);
    if (result == CUDA_SUCCESS)
        *executable = copy;
    else
        object_delete(&copy->object);
    return result;
}

EXPORT Result cuGraphLaunch(Graph *executable, Stream *stream)
{
    ENTER(NEEDS_INIT);
    TRY(object_check(executable, OBJECT_GRAPH_EXEC));
    TRY(stream_check(stream));
    for (size_t i = 0; i < executable->count; i++)
        TRY(stream_submit(stream, &executable->work[i]));
    return CUDA_SUCCESS;
}

EXPORT Result cuGraphDestroy(Graph *graph)
{
    ENTER(NEEDS_INIT);
    return object_destroy(graph, OBJECT_GRAPH);
}

EXPORT Result cuGraphExecDestroy(Graph *executable)
{
    ENTER(NEEDS_INIT);
    return object_destroy(executable, OBJECT_GRAPH_EXEC);
}
