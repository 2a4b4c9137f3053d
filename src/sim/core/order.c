/* How warps come to know of each other's work, and the tasks that they leave running. */
#include "src/sim/core/run.h"

Agent cluster_new_agent(Cluster *cluster)
{
    return cluster->agent_count++;
}

Clock cluster_new_clock(Cluster *cluster)
{
    return (Clock){
        .heap = &cluster->heap, .lasting = &cluster->machine->heap, .cluster = cluster->number};
}

void warp_tick(Warp *warp)
{
    clock_learn(&warp->clock, warp->agent, ++warp->time);
}

void warp_meet(Warp *warp, Lanes releasing)
{
    warp_tick(warp);
    warp->lanes_met = warp->time;
    warp->unshared &= ~releasing;
}

void warp_snapshot(Warp *warp, Clock *into)
{
    clock_join(into, &warp->clock);
    warp_tick(warp);
}

static bool reaches(const Warp *warp, Scope scope, Scope needed)
{
    return scope >= needed || warp->cta->cluster->machine->lenient;
}

static void convey(const Warp *warp, Clock *into, bool releases, Scope needed)
{
    if (releases) {
        clock_join(into, &warp->clock);
    } else {
        clock_join_weakly(into, &warp->clock);
        clock_join(into, &warp->fenced[needed]);
    }
}

/* Lanes pass on what their warp knows, but for a store that other lanes have just made. */
static void hand_over(const Step *step, Clock *into, bool releases, Scope needed)
{
    Warp *warp = step->warp;
    if (warp->unshared & ~step->lanes) {
        Clock view = cluster_new_clock(step->cluster);
        convey(warp, &view, releases, needed);
        clock_hide_writes(&view, warp->agent, warp->store_time);
        clock_join(into, &view);
        clock_clear(&view);
    } else {
        convey(warp, into, releases, needed);
    }
    warp_tick(warp);
}

void step_release(const Step *step, Clock *into, Ordering ordering, Scope needed)
{
    hand_over(step, into, ordering.release && reaches(step->warp, ordering.scope, needed), needed);
    step->warp->unshared &= ~step->lanes; /* the rest may be about to release theirs */
}

void step_acquire(const Step *step, const Clock *from, Ordering ordering, Scope needed)
{
    Warp *warp = step->warp;
    if (ordering.acquire && reaches(warp, ordering.scope, needed)) {
        clock_join(&warp->clock, from);
        return;
    }
    clock_join_weakly(&warp->clock, from);
    clock_join(&warp->observed[needed], from);
}

void warp_fence(Warp *warp, Ordering ordering)
{
    bool restricted = ordering.only_shared && !warp->cta->cluster->machine->lenient;
    void (*join)(Clock *, const Clock *) = restricted ? clock_join_shared : clock_join;
    for (Scope scope = 0; ordering.acquire && scope <= ordering.scope; scope++)
        join(&warp->clock, &warp->observed[scope]);
    for (Scope scope = 0; ordering.release && scope <= ordering.scope; scope++)
        join(&warp->fenced[scope], &warp->clock);
    warp_tick(warp);
}

Access step_access(const Step *step, AccessKind kind)
{
    const Warp *warp = step->warp;
    Stamp now = {step->cluster->number, warp->agent, warp->time};
    return (Access){step->machine,
                    &warp->clock,
                    {step_origin(step), now, .kind = kind},
                    .lanes_met = step->machine->lenient ? 0 : warp->lanes_met};
}

Access step_store(const Step *step)
{
    Warp *warp = step->warp;
    warp_tick(warp);
    warp->store_time = warp->time;
    warp->unshared = step->machine->lenient ? 0 : step->lanes;
    return step_access(step, ACCESS_WRITE);
}

Access task_access(const Task *task, AccessKind kind, Agent agent, uint32_t time)
{
    const Cluster *cluster = task->cta->cluster;
    Stamp end = {cluster->number, agent, time};
    return (Access){.machine = cluster->machine,
                    .clock = &task->clock,
                    .event = {task->origin, end, kind, .async = true, .signaled = true}};
}

void *task_new(const Step *step, size_t bytes, void (*complete)(Task *task))
{
    Task *task = heap_alloc(&step->cluster->heap, bytes);
    task->complete = complete;
    task->cta = step->cta;
    task->origin = step_origin(step);
    task->clock = cluster_new_clock(step->cluster);
    hand_over(step, &task->clock, true, SCOPE_CTA);
    step_progress(step);
    return task;
}

/* A late task completes only when its cluster has nothing else to do. */
static void make_eligible(Task *task)
{
    enum { LONGEST_DELAY_LOG = 8 };
    Cluster *cluster = task->cta->cluster;
    Machine *machine = cluster->machine;
    task->due = machine->pace == PACE_LATE ? UINT64_MAX : cluster->round;
    if (machine->pace == PACE_RANDOM)
        task->due += machine_random(machine, 2U << machine_random(machine, LONGEST_DELAY_LOG));
    APPEND(&cluster->heap, cluster->tasks, cluster->task_count, task);
}

void task_submit(Task *task, TaskQueue *queue)
{
    Task *previous = queue ? queue->last : NULL;
    if (queue) {
        task->queue = queue;
        task->number = ++queue->submitted;
        queue->last = task;
    }
    if (previous)
        previous->next = task;
    else
        make_eligible(task);
}

void cluster_complete_task(Cluster *cluster, uint32_t index)
{
    Task *task = cluster->tasks[index];
    cluster->tasks[index] = cluster->tasks[--cluster->task_count];
    task->complete(task);
    if (task->queue)
        task->queue->signal.changes++;
    if (task->next)
        make_eligible(task->next);
    else if (task->queue)
        task->queue->last = NULL;
    clock_clear(&task->clock);
    heap_free(task);
    cluster->machine->idle_steps = 0;
}
