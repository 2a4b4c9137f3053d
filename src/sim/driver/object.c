/* The list of everything that a handle may name. */
#include "src/sim/driver/driver.h"

#include <stdlib.h>

static Object *objects;

uint64_t object_new_id(void)
{
    static uint64_t last;
    return ++last;
}

void *object_new(ObjectKind kind, size_t bytes, Object *owner)
{
    Object *object = calloc(1, bytes);
    if (!object)
        return NULL;
    *object = (Object){.next = objects, .owner = owner, .kind = kind, .id = object_new_id()};
    objects = object;
    return object;
}

static bool descends_from(const Object *object, const Object *ancestor)
{
    while (object && object != ancestor)
        object = object->owner;
    return object != NULL;
}

static void unlink_and_free(Object **link)
{
    Object *object = *link;
    *link = object->next;
    if (object->release)
        object->release(object);
    free(object);
}

/* The list runs from new to old, so whatever an object owns comes before it. */
static Object **delete_owned(const Object *owner)
{
    Object **link = &objects;
    while (*link != owner) {
        if (descends_from(*link, owner))
            unlink_and_free(link);
        else
            link = &(*link)->next;
    }
    return link;
}

void object_clear(const Object *owner)
{
    delete_owned(owner);
}

void object_delete(Object *object)
{
    unlink_and_free(delete_owned(object));
}

void *object_next(ObjectKind kind, const void *previous)
{
    Object *it = previous ? ((const Object *)previous)->next : objects;
    while (it && it->kind != kind)
        it = it->next;
    return it;
}

bool object_alive(const void *handle, ObjectKind kind)
{
    const Object *it = objects;
    while (it && it != handle)
        it = it->next;
    return it && it->kind == kind;
}

Result object_check(const void *handle, ObjectKind kind)
{
    static const char *const names[] = {"context", "allocation", "library",
                                        "module",  "function",   "stream",
                                        "event",   "graph",      "executable graph"};
    if (object_alive(handle, kind))
        return CUDA_SUCCESS;
    driver_explain("the handle names no live %s", names[kind]);
    return kind == OBJECT_CONTEXT ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_HANDLE;
}

Result object_destroy(void *handle, ObjectKind kind)
{
    TRY(object_check(handle, kind));
    object_delete(handle);
    return CUDA_SUCCESS;
}

EXPORT size_t sm100sim_live_objects(void)
{
    LOCK();
    size_t count = 0;
    for (const Object *it = objects; it; it = it->next)
        count += it->kind != OBJECT_FUNCTION;
    return count;
}
