/*
 * Running a warp. Lanes that branch apart become separate strands. The strand that is furthest
 * behind in the text runs first, and strands that reach the same instruction merge.
 */
#include "src/sim/core/run.h"

enum { MAX_STEPS = 1 << 24 }; /* of one warp, so that every launch ends */

uint64_t step_uniform(const Step *step, int index)
{
    uint64_t value = step_value(step, index, first_lane(step->lanes));
    if (!step->operands[index].row)
        FOR_LANES(lane, step->lanes)
            if (step_value(step, index, lane) != value)
                step_fail(step, FAULT_ILLEGAL, "operand %d differs between lanes", index + 1);
    return value;
}

void step_pack(const Step *step, const Operand *vector, uint32_t lane, size_t item_bytes,
               uint8_t *to)
{
    for (uint32_t i = 0; i < vector->count; i++)
        store_bytes(to + i * item_bytes, item_bytes, step_source(step, &vector->items[i])[lane]);
}

void step_unpack(const Step *step, const Operand *vector, uint32_t lane, size_t item_bytes,
                 bool is_signed, const uint8_t *from)
{
    for (uint32_t i = 0; i < vector->count; i++) {
        uint64_t value = load_bytes(from + i * item_bytes, item_bytes);
        if (is_signed)
            value = (uint64_t)sign_extend(value, (unsigned)item_bytes * 8);
        step_target(step, &vector->items[i])[lane] = low_bits(value, vector->items[i].bits);
    }
}

static void wait_for(const Step *step, const Signal *signal, bool polling)
{
    step->strand->signal = signal;
    step->strand->seen = signal->changes;
    step->strand->waits_at = step->instr;
    step->strand->polling = polling;
}

void step_block(Step *step, const Signal *signal)
{
    wait_for(step, signal, false);
    step->stay = true;
}

void step_poll(Step *step, const Signal *signal, uint64_t identity)
{
    identity += (uintptr_t)step->instr;
    if (step->strand->last_poll == identity)
        wait_for(step, signal, true);
    step->strand->last_poll = identity;
}

void step_progress(const Step *step)
{
    step->machine->idle_steps = 0;
    step->strand->last_poll = 0;
}

void step_jump(Step *step, Lanes lanes, uint32_t target)
{
    Strand *strand = step->strand;
    if (lanes == strand->lanes) {
        strand->pc = target;
        step->stay = true;
    } else {
        strand->lanes &= ~lanes;
        step->warp->strands[step->warp->strand_count++] =
            (Strand){.pc = target, .lanes = lanes, .last_poll = strand->last_poll};
    }
}

void step_exit(Step *step)
{
    Warp *warp = step->warp;
    step->strand->lanes &= ~step->lanes;
    warp->live &= ~step->lanes;
    warp->regrouped.changes++;
    step_progress(step);
    if (!warp->live)
        cluster_exit_warp(step);
}

/* Merges the strands that are at one instruction, and drops those that have exited. */
static void regroup(Warp *warp)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < warp->strand_count; i++) {
        const Strand *strand = &warp->strands[i];
        if (!strand->lanes)
            continue;
        uint32_t twin = 0;
        while (twin < kept && warp->strands[twin].pc != strand->pc)
            twin++;
        if (twin == kept) {
            warp->strands[kept++] = *strand;
        } else {
            warp->strands[twin].lanes |= strand->lanes;
            warp->strands[twin].signal = NULL;
        }
    }
    warp->strand_count = kept;
}

static Strand *pick_strand(Warp *warp)
{
    Strand *best = NULL;
    for (Strand *strand = warp->strands; strand < warp->strands + warp->strand_count; strand++) {
        if (strand->signal && strand->signal->changes != strand->seen)
            strand->signal = NULL;
        if (!strand->signal && (!best || strand->pc < best->pc))
            best = strand;
    }
    return best;
}

static Lanes guarded(const Step *step, Lanes lanes)
{
    const Operand *guard = step->instr->guard;
    if (!guard)
        return lanes;
    const uint64_t *row = step_source(step, guard);
    Lanes set = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        set |= (Lanes)(row[lane] & 1) << lane;
    return lanes & (guard->negated ? ~set : set);
}

/* Whether every lane that the instruction waits for is here. */
static bool has_converged(const Step *step)
{
    const Instr *instr = step->instr;
    Lanes needed = step->warp->live;
    if (instr->convergence == CONVERGE_MASK) {
        Lanes named = 0;
        FOR_LANES(lane, step->lanes) {
            Lanes members = (Lanes)step_value(step, (int)instr->operand_count - 1, lane);
            if (!(members >> lane & 1))
                step_fail(step, FAULT_ILLEGAL, "lane %u is not in its own member mask", lane);
            named |= members;
        }
        needed &= named;
    }
    if (needed & ~step->strand->lanes)
        return false;
    if (needed & ~step->lanes)
        step_fail(step, FAULT_ILLEGAL, "the guard keeps out lanes 0x%08x, which must take part",
                  needed & ~step->lanes);
    return true;
}

static void run_if_ready(Step *step)
{
    const Instr *instr = step->instr;
    if (++step->warp->steps > MAX_STEPS)
        step_fail(step, FAULT_DEADLOCK, "the warp has run %d instructions: an endless loop?",
                  MAX_STEPS);
    if (instr->convergence && !has_converged(step))
        step_block(step, &step->warp->regrouped);
    else if (!instr->admits || instr->admits(step))
        instr->run(step);
}

static void run_instruction(Step *step, Strand *strand)
{
    const Instr *instr = &step->machine->program->code[strand->pc];
    step->strand = strand;
    step->instr = instr;
    step->operands = instr->operands;
    step->lanes = guarded(step, strand->lanes);
    step->stay = false;
    if (step->lanes)
        run_if_ready(step);
    strand->pc += !step->stay;
}

bool warp_run(Warp *warp, uint32_t budget, bool wake_pollers)
{
    for (uint32_t i = 0; wake_pollers && i < warp->strand_count; i++)
        if (warp->strands[i].polling)
            warp->strands[i].signal = NULL;

    Cluster *cluster = warp->cta->cluster;
    Step step = {.machine = cluster->machine, .cluster = cluster, .cta = warp->cta, .warp = warp};
    uint32_t done = 0;
    for (Strand *strand = NULL; done < budget && (strand = pick_strand(warp)); done++) {
        step.machine->idle_steps++;
        run_instruction(&step, strand);
        if (warp->strand_count > 1 || !warp->live)
            regroup(warp);
    }
    return done > 0;
}
