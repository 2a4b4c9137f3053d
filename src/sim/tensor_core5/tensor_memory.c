/* Tensor memory: its allocation, its lifetime, and checked access to it. */
#include "src/sim/tensor_core5/tcgen05.h"

enum { MIN_ALLOCATION = 32 };

typedef struct {
    GroupForm base;
    int action;
    Space space;
} AllocationForm;

Region tensor_region(uint64_t address, uint32_t lanes, uint32_t columns)
{
    return (Region){(uint32_t)address >> 16, address & 0xffff, lanes, columns};
}

Access tensor_access(Machine *machine, Origin origin, const Clock *clock, Stamp stamp,
                     AccessKind kind)
{
    return (Access){
        .machine = machine,
        .clock = clock,
        .event = {.origin = origin, .stamp = stamp, .kind = kind, .signaled = true},
    };
}

static void check_allocated(const Access *access, Cta *cta, Region region)
{
    const Origin *origin = &access->event.origin;
    if (region.lane % BAND_LANES != 0 || region.lane + region.lanes > TENSOR_LANES)
        machine_fail(access->machine, origin, FAULT_ADDRESS,
                     "it cannot access %u lanes of tensor memory from lane %u", region.lanes,
                     region.lane);
    const TensorCta *tensor = tensor_cta(cta);
    for (uint32_t column = region.column; column < region.column + region.columns;) {
        if (column >= TENSOR_COLUMNS || !tensor->columns[column].count)
            machine_fail(access->machine, origin, FAULT_ADDRESS,
                         "column %u of CTA %u's tensor memory is not allocated", column,
                         cta->number);
        column = tensor->columns[column].first + tensor->columns[column].count;
    }
}

void tensor_touch(Access *access, Cta *cta, Region region)
{
    static const Medium medium = {"tensor memory", .shared = false};
    check_allocated(access, cta, region);
    for (uint32_t lane = region.lane; lane < region.lane + region.lanes; lane += BAND_LANES)
        shadow_touch(access, &cta->tensor->cells[lane / BAND_LANES][region.column], region.columns,
                     &medium, lane << 16 | region.column);
}

void tensor_require_written(const Access *access, Cta *cta, Region region)
{
    check_allocated(access, cta, region);
    for (uint32_t lane = region.lane; lane < region.lane + region.lanes; lane += BAND_LANES) {
        const Cell *cells = &cta->tensor->cells[lane / BAND_LANES][region.column];
        for (uint32_t i = 0; i < region.columns; i++)
            if ((i == 0 || cells[i] != cells[i - 1]) &&
                !shadow_is_written(access->machine, cells[i]))
                machine_fail(access->machine, &access->event.origin, FAULT_UNINITIALIZED,
                             "nothing has written lane %u, column %u of CTA %u's tensor memory",
                             lane, region.column + i, cta->number);
    }
}

static void check_for_leaks(Cta *cta)
{
    for (uint32_t column = 0; column < TENSOR_COLUMNS; column++)
        if (cta->tensor->columns[column].count)
            machine_fail(cta->cluster->machine, &cta->tensor->columns[column].origin, FAULT_ILLEGAL,
                         "the CTA exits without freeing these %u columns of tensor memory",
                         cta->tensor->columns[column].count);
}

/* Lists the aligned places where that many columns are free. */
static uint32_t free_places(const TensorCta *tensor, uint32_t columns, uint32_t *places)
{
    uint32_t count = 0;
    for (uint32_t first = 0; first < TENSOR_COLUMNS; first += columns) {
        bool vacant = true;
        for (uint32_t column = first; column < first + columns; column += MIN_ALLOCATION)
            vacant &= !tensor->columns[column].count;
        if (vacant)
            places[count++] = first;
    }
    return count;
}

static void describe_wait(const Signal *signal, Report *report)
{
    (void)signal;
    report_add(report, "free columns of tensor memory, or the same instruction in the peer CTA");
}

/* Either CTA of a pair may block until the other comes, so both do. That orders no memory. */
static bool meet_peer(Step *step, Request *request)
{
    TensorCta *own = step->cta->tensor;
    Cta *peer_cta = &step->cluster->ctas[step->cta->rank ^ 1];
    TensorCta *peer = tensor_cta(peer_cta);
    TensorWarp *warp = tensor_warp(step);
    if (!warp->awaits_peer) {
        own->requests[++own->request_count % 2] = *request;
        peer->changed.changes++;
        step_progress(step);
    }
    warp->awaits_peer = peer->request_count < own->request_count;
    if (warp->awaits_peer)
        return false;
    uint32_t turn = own->request_count % 2;
    const Request *theirs = &peer->requests[turn];
    if (theirs->action != request->action || theirs->columns != request->columns)
        step_fail(step, FAULT_ILLEGAL, "the peer CTA does something else with its tensor memory");
    request->luck = own->requests[turn].luck + theirs->luck;
    return true;
}

static void check_alloc(const Step *step, uint32_t columns)
{
    const TensorCta *tensor = step->cta->tensor;
    if (tensor->relinquished)
        step_fail(step, FAULT_ILLEGAL, "the CTA has relinquished its permit to allocate");
    if (tensor->last_allocation && columns > tensor->last_allocation)
        step_fail(step, FAULT_ILLEGAL, "%u columns are more than the %u of an earlier allocation",
                  columns, tensor->last_allocation);
    if (tensor->group == 2 && !tensor_warp(step)->awaits_peer) {
        Access access = step_access(step, ACCESS_READ);
        memory_visit(&access, &step->cluster->ctas[step->cta->rank ^ 1]);
    }
}

static void allocate(const Step *step, uint32_t first, uint32_t columns)
{
    const AllocationForm *form = step->instr->form;
    TensorCta *tensor = step->cta->tensor;
    for (uint32_t column = first; column < first + columns; column++) {
        tensor->columns[column].first = first;
        tensor->columns[column].count = columns;
        tensor->columns[column].origin = step_origin(step);
    }
    tensor->last_allocation = columns;
    step->cta->on_exit = check_for_leaks;

    Place place = memory_shared_place(step, form->space, step_uniform(step, 0), sizeof first);
    if (place.cta != step->cta)
        step_fail(step, FAULT_ADDRESS, "the address must go to the CTA's own shared memory");
    /* The warp has just synchronized, and each of its lanes may read the address at once. */
    Access access = step_access(step, ACCESS_WRITE);
    memcpy(memory_at(step, &access, place, sizeof first), &first, sizeof first);
    shadow_finish(&access);
    warp_meet(step->warp, ALL_LANES);
}

/* Freeing counts as a write: every access, the peer's too, must be over. */
static void deallocate(const Step *step, uint32_t columns)
{
    TensorCta *tensor = step->cta->tensor;
    Region region = tensor_region(step_uniform(step, 0), TENSOR_LANES, columns);
    Clock known = cluster_new_clock(step->cluster);
    clock_join(&known, &step->warp->clock);
    clock_join(&known, &tensor_warp(step)->ordered);
    Stamp now = {step->cluster->number, step->warp->agent, step->warp->time};
    Access access = tensor_access(step->machine, step_origin(step), &known, now, ACCESS_WRITE);
    tensor_touch(&access, step->cta, region);
    shadow_finish(&access);
    clock_clear(&known);

    uint32_t first = tensor->columns[region.column].first;
    uint32_t count = tensor->columns[region.column].count;
    if (first != region.column || count != columns)
        step_fail(step, FAULT_ILLEGAL, "it frees %u columns from %u, but %u were allocated from %u",
                  columns, region.column, count, first);
    for (size_t band = 0; band < COUNT(tensor->cells); band++)
        shadow_forget(step->machine, &tensor->cells[band][first], columns);
    memset(&tensor->columns[first], 0, columns * sizeof *tensor->columns);
    tensor->changed.changes++;
}

static uint32_t column_count(const Step *step)
{
    uint64_t columns = step_uniform(step, 1);
    if (columns < MIN_ALLOCATION || columns > TENSOR_COLUMNS || columns & (columns - 1))
        step_fail(step, FAULT_ILLEGAL, "%llu columns are not a power of two from 32 to 512",
                  (unsigned long long)columns);
    return (uint32_t)columns;
}

static void run_allocation(Step *step)
{
    const AllocationForm *form = step->instr->form;
    uint32_t group = tensor_group(step);
    TensorCta *tensor = step->cta->tensor;
    if (step->lanes != ALL_LANES)
        step_fail(step, FAULT_ILLEGAL, "it needs all 32 threads of the warp");
    Request request = {.action = form->action, .luck = machine_random(step->machine, 1 << 16)};
    if (form->action != TENSOR_RELINQUISH)
        request.columns = column_count(step);

    uint32_t places[TENSOR_COLUMNS / MIN_ALLOCATION] = {0}, place_count = 1;
    if (form->action == TENSOR_ALLOC) {
        check_alloc(step, request.columns);
        place_count = free_places(tensor, request.columns, places);
    }
    if (place_count == 0 || (group == 2 && !meet_peer(step, &request))) {
        tensor->changed.describe = describe_wait;
        step_block(step, &tensor->changed);
        return;
    }
    if (form->action == TENSOR_ALLOC)
        allocate(step, places[request.luck % place_count], request.columns);
    else if (form->action == TENSOR_DEALLOC)
        deallocate(step, request.columns);
    else
        tensor->relinquished = true;
    step_progress(step);
}

void tensor_decode_allocation(Decoder *decoder)
{
    static const char *const operands[] = {"as", "ss", ""};
    AllocationForm *form = tensor_decode_group(decoder, sizeof *form);
    form->action = decoder->variant;
    decode_aligned(decoder);
    if (form->action == TENSOR_ALLOC && decode_flag(decoder, "shared::cta"))
        form->space = SPACE_SHARED;
    if (form->action != TENSOR_RELINQUISH)
        decoder->instr->type = decode_type(decoder, ONLY(B32));
    decode_operands(decoder, operands[form->action]);
    decoder->instr->run = run_allocation;
}
