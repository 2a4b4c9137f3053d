/* The wording of faults that a launch finds. */
#include "src/sim/core/run.h"

Origin step_origin(const Step *step)
{
    return (Origin){step->instr, step->cta->number, step->warp->index, step->lanes};
}

static void add_threads(Report *report, uint32_t warp, Lanes lanes)
{
    uint32_t first = first_lane(lanes);
    uint32_t last = last_lane(lanes);
    uint32_t base = warp * WARP_SIZE;
    if (first == last)
        report_add(report, "thread %u", base + first);
    else if (lanes >> first == ALL_LANES >> (WARP_SIZE - 1 - last + first))
        report_add(report, "threads %u-%u", base + first, base + last);
    else
        report_add(report, "lanes 0x%08x of warp %u", lanes, warp);
}

void machine_add_origin(Machine *machine, const Origin *origin)
{
    Report *report = machine->escape.report;
    Dim3 cta = dim3_point(machine->launch->grid, origin->cta);
    report_add(report, "%s by ", origin->instr->opcode);
    add_threads(report, origin->warp, origin->lanes);
    report_add(report, " of CTA (%u,%u,%u)", cta.x, cta.y, cta.z);
}

Report *machine_begin_report(Machine *machine, const Origin *origin, Fault fault)
{
    Report *report = machine->escape.report;
    report_begin(report, fault, origin->instr->line);
    machine_add_origin(machine, origin);
    report_add(report, ": ");
    return report;
}

void machine_fail(Machine *machine, const Origin *origin, Fault fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_add_list(machine_begin_report(machine, origin, fault), format, arguments);
    va_end(arguments);
    report_throw(&machine->escape);
}

void step_fail(const Step *step, Fault fault, const char *format, ...)
{
    Origin origin = step_origin(step);
    va_list arguments;
    va_start(arguments, format);
    report_add_list(machine_begin_report(step->machine, &origin, fault), format, arguments);
    va_end(arguments);
    report_throw(&step->machine->escape);
}

static void add_strand(Machine *machine, const Warp *warp, const Strand *strand, uint32_t alike)
{
    Report *report = machine->escape.report;
    const Instr *instr = strand->signal ? strand->waits_at : &machine->program->code[strand->pc];
    if (report->fault != FAULT_DEADLOCK) {
        report_begin(report, FAULT_DEADLOCK, instr->line);
        report_add(report, "deadlock: no thread can make progress");
    }
    report_add(report, "\n  line %d: ", instr->line);
    machine_add_origin(machine, &(Origin){instr, warp->cta->number, warp->index, strand->lanes});
    if (alike)
        report_add(report, ", and the next %u warp%s", alike, alike > 1 ? "s" : "");
    if (!strand->signal) {
        report_add(report, ": in a loop that changes nothing");
    } else if (strand->signal == &warp->regrouped) {
        report_add(report, ": waits for other lanes of its warp");
    } else if (strand->signal->describe) {
        report_add(report, ": ");
        strand->signal->describe(strand->signal, report);
    }
}

static bool wait_alike(const Warp *a, const Warp *b)
{
    return a->strand_count == 1 && b->strand_count == 1 && a->strands->signal &&
           a->strands->signal == b->strands->signal && a->strands->waits_at == b->strands->waits_at;
}

static void add_cta(Machine *machine, const Cta *cta)
{
    const Warp *end = cta->warps + cta->warp_count;
    for (const Warp *warp = cta->warps; warp < end; warp++) {
        uint32_t alike = 0;
        while (warp + alike + 1 < end && wait_alike(warp, warp + alike + 1))
            alike++;
        for (uint32_t i = 0; i < warp->strand_count; i++)
            add_strand(machine, warp, &warp->strands[i], alike);
        warp += alike;
    }
}

void machine_report_deadlock(Machine *machine)
{
    for (uint32_t place = 0; place < machine->place_count; place++)
        for (uint32_t rank = 0; rank < machine->clusters[place].cta_count; rank++)
            add_cta(machine, &machine->clusters[place].ctas[rank]);
    report_throw(&machine->escape);
}
