/* Cluster launch control: a running cluster takes over one that has not started. */
#include "src/sim/isa/mbarrier.h"
#include "src/sim/tensor_core5/tcgen05.h"

/* The 16 bytes are opaque. These values keep anything else from passing for a response. */
static const uint64_t canceled = 0x64656c65636e6163, not_canceled = 0x7379617473207469;

typedef struct {
    uint64_t first_cta; /* x in 32 bits, then y and z in 16 each */
    uint64_t verdict;
} Response;

typedef struct {
    Space space;
    bool multicast;
} CancelForm;

typedef struct {
    Task task;
    uint64_t response, barrier; /* offsets in shared memory */
} Cancel;

/* A request may fail while clusters remain. That happens to half of the clusters, early or late. */
static Response decide(const Cta *cta)
{
    Machine *machine = cta->cluster->machine;
    bool unlucky = (machine->launch->options.seed + cta->cluster->place) % 2 == 1;
    Dim3 first;
    if ((unlucky && machine_random(machine, 3) == 0) || !machine_cancel_cluster(machine, &first))
        return (Response){UINT64_MAX, not_canceled};
    return (Response){first.x | (uint64_t)first.y << 32 | (uint64_t)first.z << 48, canceled};
}

static void deliver(const Cancel *cancel, Cta *cta, const Response *response)
{
    Mbarrier *barrier = mbarrier_for_task(&cancel->task, cta, cancel->barrier);
    Access access = mbarrier_access(barrier, &cancel->task, ACCESS_WRITE);
    memcpy(memory_shared(&access, cta, cancel->response, sizeof *response), response,
           sizeof *response);
    shadow_finish(&access);
    mbarrier_complete_tx(barrier, &cancel->task, sizeof *response);
}

static void complete_cancel(Task *task)
{
    const CancelForm *form = task->origin.instr->form;
    Cluster *cluster = task->cta->cluster;
    Response response = decide(task->cta);
    for (uint32_t rank = 0; rank < cluster->cta_count; rank++)
        if (form->multicast || rank == task->cta->rank)
            deliver((Cancel *)task, &cluster->ctas[rank], &response);
}

static uint64_t own_offset(const Step *step, int operand, uint32_t lane, uint32_t alignment)
{
    const CancelForm *form = step->instr->form;
    Place place =
        memory_shared_place(step, form->space, step_value(step, operand, lane), alignment);
    if (place.cta != step->cta)
        step_fail(step, FAULT_ADDRESS, "both addresses must be in the CTA's own shared memory");
    return place.address;
}

static void run_try_cancel(Step *step)
{
    if (tensor_cta(step->cta)->saw_failed_cancel)
        step_fail(step, FAULT_ILLEGAL, "the CTA has already seen a request fail");
    FOR_LANES(lane, step->lanes) {
        Cancel *cancel = task_new(step, sizeof *cancel, complete_cancel);
        cancel->response = own_offset(step, 0, lane, sizeof(Response));
        cancel->barrier = own_offset(step, 1, lane, sizeof(uint64_t));
        task_submit(&cancel->task, NULL);
    }
}

static void decode_try_cancel(Decoder *decoder)
{
    CancelForm *form = decode_form(decoder, sizeof *form);
    decode_require(decoder, "async");
    form->space = decode_flag(decoder, "shared::cta") ? SPACE_SHARED : SPACE_GENERIC;
    decode_require(decoder, "mbarrier::complete_tx::bytes");
    form->multicast = decode_flag(decoder, "multicast::cluster::all");
    if (form->multicast && !decoder->target.suffix)
        decode_fail(decoder, "its multicast needs a target such as sm_100a or sm_100f");
    decode_require(decoder, "b128");
    decode_operands(decoder, "aa");
    decoder->instr->run = run_try_cancel;
}

static Response response_in(const Step *step, uint32_t lane)
{
    Row *halves = &step->warp->registers[step->operands[1].slot];
    Response response = {halves[0][lane], halves[1][lane]};
    if (response.verdict != canceled && response.verdict != not_canceled)
        step_fail(step, FAULT_ILLEGAL, "its operand is not a response from try_cancel");
    return response;
}

static void run_is_canceled(Step *step)
{
    FOR_LANES(lane, step->lanes) {
        bool success = response_in(step, lane).verdict == canceled;
        step_target(step, &step->operands[0].items[0])[lane] = success;
        tensor_cta(step->cta)->saw_failed_cancel |= !success;
    }
}

static void run_get_first_ctaid(Step *step)
{
    const uint32_t *first_axis = step->instr->form;
    const Operand *targets = &step->operands[0];
    FOR_LANES(lane, step->lanes) {
        Response response = response_in(step, lane);
        if (response.verdict != canceled)
            step_fail(step, FAULT_ILLEGAL, "the request failed, so it names no CTA");
        uint64_t id = response.first_cta;
        const uint64_t axes[] = {id & UINT32_MAX, id >> 32 & 0xffff, id >> 48, UINT32_MAX};
        for (uint32_t i = 0; i < targets->count; i++)
            step_target(step, &targets->items[i])[lane] = axes[*first_axis + i];
    }
}

static void decode_query_cancel(Decoder *decoder)
{
    enum { IS_CANCELED, ALL_AXES, AXIS_X };
    int query = decode_required_choice(decoder, "is_canceled|get_first_ctaid|get_first_ctaid::x|"
                                                "get_first_ctaid::y|get_first_ctaid::z");
    uint32_t *first_axis = decode_form(decoder, sizeof *first_axis);
    *first_axis = query >= AXIS_X ? (uint32_t)(query - AXIS_X) : 0;
    if (query == ALL_AXES)
        decode_require(decoder, "v4");
    decoder->instr->type = decode_type(decoder, query == IS_CANCELED ? ONLY(PRED) : ONLY(B32));
    decode_require(decoder, "b128");
    decode_operands(decoder, "Ds");
    decode_length(decoder, 0, query == ALL_AXES ? 4 : 1);
    const Operand *response = &decoder->instr->operands[1];
    if (response->kind != OPERAND_REGISTER || response->bits != 128)
        decode_fail(decoder, "the response must be in a .b128 register");
    decoder->instr->run = query == IS_CANCELED ? run_is_canceled : run_get_first_ctaid;
}

const Opcode launch_control_opcodes[] = {
    {"clusterlaunchcontrol.try_cancel", decode_try_cancel, 100, 0},
    {"clusterlaunchcontrol.query_cancel", decode_query_cancel, 100, 0},
    {NULL, NULL, 0, 0},
};
