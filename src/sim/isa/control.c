/* Branches, exits, register budgets and dependent launch. */
#include "src/sim/core/overlap.h"
#include "src/sim/isa/families.h"

enum { REGISTERS_PER_SM = 65536, FEWEST_REGISTERS = 24, MOST_REGISTERS = 256 };

static void run_bra(Step *step)
{
    step_jump(step, step->lanes, (uint32_t)step->operands[0].value);
}

static void run_uniform_bra(Step *step)
{
    if (step->lanes != step->strand->lanes && !step->machine->lenient)
        step_fail(step, FAULT_ILLEGAL, "it is marked .uni, but lanes 0x%08x do not take it",
                  step->strand->lanes & ~step->lanes);
    run_bra(step);
}

static void decode_bra(Decoder *decoder)
{
    decode_operands(decoder, "l");
    decoder->instr->run = decode_flag(decoder, "uni") ? run_uniform_bra : run_bra;
}

static void run_brx(Step *step)
{
    const Operand *targets = &step->operands[1];
    for (Lanes left = step->lanes, alike = 0; left; left &= ~alike) {
        uint32_t index = (uint32_t)step_value(step, 0, first_lane(left));
        if (index >= targets->count)
            step_fail(step, FAULT_ILLEGAL, "index %u is past the last target", index);
        alike = 0;
        FOR_LANES(lane, left)
            alike |= (Lanes)((uint32_t)step_value(step, 0, lane) == index) << lane;
        step_jump(step, alike, (uint32_t)targets->items[index].value);
    }
}

static void run_trap(Step *step)
{
    step_fail(step, FAULT_TRAP, "the kernel trapped");
}

static void run_call(Step *step)
{
    step_fail(step, FAULT_ILLEGAL, "the simulator does not run function calls");
}

/* For hints that affect only timing. */
static void run_nothing(Step *step)
{
    (void)step;
}

enum { BRX, EXIT, TRAP, CALL, GRID_WAIT, GRID_LAUNCH, SLEEP };

static void decode_plain(Decoder *decoder)
{
    static const struct {
        void (*run)(Step *step);
        const char *operands, *optional;
    } forms[] = {
        [BRX] = {run_brx, "sl", "uni"},
        [EXIT] = {step_exit, "", "uni"},
        [TRAP] = {run_trap, "", NULL},
        [CALL] = {run_call, "", "uni"},
        [GRID_WAIT] = {overlap_wait, "", NULL},
        [GRID_LAUNCH] = {overlap_launch_dependents, "", NULL},
        [SLEEP] = {run_nothing, "s", NULL},
    };
    if (forms[decoder->variant].optional)
        decode_flag(decoder, forms[decoder->variant].optional);
    decode_operands(decoder, forms[decoder->variant].operands);
    decoder->instr->run = forms[decoder->variant].run;
}

static void decode_prefetch(Decoder *decoder)
{
    decode_space(decoder);
    decode_require(decoder, "L1|L2|L2::evict_last|L2::evict_normal|tensormap");
    decode_operands(decoder, "a");
    decoder->instr->run = run_nothing;
}

/* The registers that each thread starts with, or 0 if the entry's directives do not fix them. */
static uint32_t starting_registers(const Entry *entry)
{
    uint32_t threads = entry_thread_limit(entry);
    uint32_t ctas = entry->min_ctas_per_sm ? entry->min_ctas_per_sm : 1;
    if (entry->max_registers || !threads)
        return (entry->max_registers + 7) / 8 * 8;
    uint32_t share = REGISTERS_PER_SM / threads / ctas / 8 * 8;
    return share < MOST_REGISTERS ? share : MOST_REGISTERS;
}

static void describe_registers(const Signal *signal, Report *report)
{
    (void)signal;
    report_add(report, "waits for registers that no warp has given up");
}

static void run_setmaxnreg(Step *step)
{
    bool grows = *(const bool *)step->instr->form;
    Cta *cta = step->cta;
    uint32_t wanted = (uint32_t)step->operands[0].value;
    uint32_t held = step->warp->register_budget;
    held = held ? held : starting_registers(step->machine->launch->entry);
    if (!held)
        step_fail(step, FAULT_ILLEGAL, "the entry needs .maxnreg, .maxntid or .reqntid");
    if (grows ? wanted < held : wanted > held)
        step_fail(step, FAULT_ILLEGAL, "it asks for %u registers, but has %u", wanted, held);
    cta->registers_freed.describe = describe_registers;
    if (wanted > held + cta->spare_registers) {
        step_block(step, &cta->registers_freed);
        return;
    }
    cta->spare_registers += held - wanted;
    cta->registers_freed.changes++;
    step->warp->register_budget = wanted;
}

static void decode_setmaxnreg(Decoder *decoder)
{
    bool *grows = decode_form(decoder, sizeof *grows);
    *grows = decode_required_choice(decoder, "dec|inc");
    decode_aligned(decoder);
    decode_type(decoder, ONLY(U32));
    decode_operands(decoder, "i");
    uint64_t count = decoder->instr->operands[0].value;
    if (count < FEWEST_REGISTERS || count > MOST_REGISTERS || count % 8)
        decode_fail(decoder, "the count must be a multiple of 8 from 24 to 256");
    decoder->instr->run = run_setmaxnreg;
}

const Opcode control_opcodes[] = {
    {"bra", decode_bra, 0, 0},
    {"brx.idx", decode_plain, 0, BRX},
    {"ret", decode_plain, 0, EXIT},
    {"exit", decode_plain, 0, EXIT},
    {"trap", decode_plain, 0, TRAP},
    {"brkpt", decode_plain, 0, TRAP},
    {"call", decode_plain, 0, CALL},
    {"griddepcontrol.wait", decode_plain, 90, GRID_WAIT},
    {"griddepcontrol.launch_dependents", decode_plain, 90, GRID_LAUNCH},
    {"nanosleep.u32", decode_plain, 70, SLEEP},
    {"prefetch", decode_prefetch, 0, 0},
    {"prefetchu", decode_prefetch, 0, 0},
    {"setmaxnreg", decode_setmaxnreg, 90, 0},
    {0},
};
