/* ld, st, atom and red, and the flags through which strong accesses synchronize. */
#include "src/sim/core/memory.h"
#include "src/sim/core/overlap.h"
#include "src/sim/isa/reduction.h"

enum { MAX_BYTES = 32, FLAG_BUCKETS = 1 << 12 };

typedef struct {
    Space space;
    Ordering ordering;
    uint32_t item_bytes, bytes;
    bool non_coherent;
    Reduction reduction;
    bool returns; /* atom, not red */
} Transfer;

/* A location that was written strongly, with what its writers released. */
typedef struct Flag {
    uint64_t key;
    Clock clock;
    struct Flag *next;
} Flag;

struct Flags {
    Flag *buckets[FLAG_BUCKETS];
};

static Flag *find_flag(const Step *step, Place place, bool create)
{
    Machine *machine = step->machine;
    if (!machine->flags)
        machine->flags = heap_alloc(&machine->heap, sizeof *machine->flags);
    uint64_t key =
        place.cta ? ~((uint64_t)place.cta->number << RANK_SHIFT | place.address) : place.address;
    Flag **link = &machine->flags->buckets[(key * 0x9e3779b97f4a7c15U >> 32) % FLAG_BUCKETS];
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    if (!*link && create) {
        *link = heap_alloc(&machine->heap, sizeof **link);
        **link = (Flag){key, cluster_new_clock(step->cluster), NULL};
        (*link)->clock.heap = &machine->heap;
    }
    return *link;
}

/* Nobody signals through floats, and sums of them are too many to track. */
static bool synchronizes(const Step *step)
{
    Ordering ordering = ((const Transfer *)step->instr->form)->ordering;
    return ordering.acquire || ordering.release ||
           (ordering.strong && !type_is_float(step->instr->type));
}

/* Neither end knows where the other is, so the scope must cover all who can reach the flag. */
static Scope scope_needed(const Step *step, Place place)
{
    return !place.cta ? SCOPE_GPU : step->cluster->cta_count > 1 ? SCOPE_CLUSTER : SCOPE_CTA;
}

static void observe(const Step *step, Place place)
{
    const Transfer *form = step->instr->form;
    const Flag *flag = synchronizes(step) ? find_flag(step, place, false) : NULL;
    if (flag)
        step_acquire(step, &flag->clock, form->ordering, scope_needed(step, place));
}

/* A store starts a new release sequence, and an atomic operation continues the old one. */
static void publish(const Step *step, Place place, bool continues)
{
    const Transfer *form = step->instr->form;
    if (!synchronizes(step))
        return;
    Flag *flag = find_flag(step, place, true);
    if (!continues)
        clock_clear(&flag->clock);
    step_release(step, &flag->clock, form->ordering, scope_needed(step, place));
}

static void note_change(const Step *step)
{
    step->machine->memory_changed.changes += ((const Transfer *)step->instr->form)->ordering.strong;
    step_progress(step);
}

static void check_non_coherent(const Step *step, Place place, size_t bytes)
{
    if (!step->machine->lenient && !overlap_allows_reading(step->machine, place.address, bytes))
        step_fail(step, FAULT_RACE,
                  "ptxas may move a .nc load above griddepcontrol.wait, "
                  "and this memory is not constant");
}

static void run_ld(Step *step)
{
    const Transfer *form = step->instr->form;
    Access access = step_access(step, form->ordering.strong ? ACCESS_STRONG_READ : ACCESS_READ);
    access.needs_value = !step->machine->lenient;
    access.needs_constant = form->non_coherent;
    uint64_t identity = 0;
    FOR_LANES(lane, step->lanes) {
        Place place = memory_place(step, form->space, step_value(step, 1, lane), form->bytes);
        if (form->non_coherent)
            check_non_coherent(step, place, form->bytes);
        access.lane = lane;
        const uint8_t *bytes = memory_at(step, &access, place, form->bytes);
        step_unpack(step, &step->operands[0], lane, form->item_bytes,
                    type_is_signed(step->instr->type), bytes);
        if (form->ordering.strong) {
            observe(step, place);
            identity += place.address + (load_bytes(bytes, form->item_bytes) << 32);
        }
    }
    shadow_finish(&access);
    if (form->ordering.strong)
        step_poll(step, &step->machine->memory_changed, identity);
}

static void run_st(Step *step)
{
    const Transfer *form = step->instr->form;
    Access access =
        form->ordering.strong ? step_access(step, ACCESS_STRONG_WRITE) : step_store(step);
    FOR_LANES(lane, step->lanes) {
        uint8_t bytes[MAX_BYTES];
        step_pack(step, &step->operands[1], lane, form->item_bytes, bytes);
        Place place = memory_place(step, form->space, step_value(step, 0, lane), form->bytes);
        access.lane = lane;
        memory_store(step, &access, place, bytes, form->bytes);
        publish(step, place, false);
    }
    shadow_finish(&access);
    note_change(step);
}

static void run_atom(Step *step)
{
    const Transfer *form = step->instr->form;
    int address = form->returns;
    Access access = step_access(step, ACCESS_STRONG_WRITE);
    access.needs_value = !step->machine->lenient && form->reduction != REDUCE_EXCHANGE;
    bool changed = false;
    uint64_t identity = 0;
    FOR_LANES(lane, step->lanes) {
        Place place = memory_place(step, form->space, step_value(step, address, lane), form->bytes);
        access.lane = lane;
        uint8_t *bytes = memory_at(step, &access, place, form->bytes);
        uint8_t old[MAX_BYTES];
        uint8_t operand[MAX_BYTES];
        memcpy(old, bytes, form->bytes);
        step_pack(step, &step->operands[address + 1], lane, form->item_bytes, operand);
        if (form->reduction != REDUCE_SWAP_IF_EQUAL)
            reduction_merge(form->reduction, step->instr->type, bytes, operand, form->bytes);
        else if (memcmp(old, operand, form->bytes) == 0)
            store_bytes(bytes, form->bytes, step_value(step, 3, lane));
        if (form->returns) {
            step_unpack(step, &step->operands[0], lane, form->item_bytes, false, old);
            observe(step, place);
        }
        publish(step, place, true);
        changed |= memcmp(old, bytes, form->bytes) != 0;
        identity += place.address;
    }
    shadow_finish(&access);
    if (changed || !form->returns)
        note_change(step);
    else
        step_poll(step, &step->machine->memory_changed, identity);
}

/* Reads what all four share. `data` is the operand that has the vector. */
static Transfer *decode_transfer(Decoder *decoder, TypeSet types, Ordering unsaid,
                                 const char *operands, int data)
{
    Instr *instr = decoder->instr;
    Transfer *form = decode_form(decoder, sizeof *form);
    form->space = decode_space(decoder);
    form->ordering = decode_ordering(decoder, unsaid);
    instr->type = decode_type(decoder, types);
    decode_operands(decoder, operands);
    uint32_t count = (uint32_t)decode_vector(decoder);
    decode_length(decoder, data, count);
    form->bytes = count * type_info[instr->type].bits / 8;
    if (form->bytes > MAX_BYTES)
        decode_fail(decoder, "the vector is too long");
    if (instr->type == TYPE_B128)
        decode_halves(decoder, data);
    form->item_bytes = form->bytes / instr->operands[data].count;
    return form;
}

static void decode_cache_hints(Decoder *decoder)
{
    decode_flag(decoder, "ca|cg|cs|lu|cv|wb|wt");
    decode_flag(decoder, "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|"
                         "L1::no_allocate");
    decode_flag(decoder, "L2::evict_normal|L2::evict_first|L2::evict_last");
    decode_flag(decoder, "L2::64B|L2::128B|L2::256B");
}

#define MOVED_TYPES (WORD_TYPES | BYTE_TYPES | ONLY(B128))

static void decode_ld(Decoder *decoder)
{
    const char *operands = decode_flag(decoder, "L2::cache_hint") ? "Das" : "Da";
    Transfer *form =
        decode_transfer(decoder, MOVED_TYPES, (Ordering){.scope = SCOPE_GPU}, operands, 0);
    form->non_coherent = decode_flag(decoder, "nc");
    decode_cache_hints(decoder);
    decoder->instr->run = run_ld;
}

static void decode_st(Decoder *decoder)
{
    const char *operands = decode_flag(decoder, "L2::cache_hint") ? "aSs" : "aS";
    decode_transfer(decoder, MOVED_TYPES, (Ordering){.scope = SCOPE_GPU}, operands, 1);
    decode_cache_hints(decoder);
    decoder->instr->run = run_st;
}

static void decode_atom(Decoder *decoder)
{
    bool returns = decoder->variant;
    Reduction reduction = reduction_decode(decoder, returns ? REDUCE_SWAP_IF_EQUAL : REDUCE_DEC);
    bool swaps = reduction == REDUCE_SWAP_IF_EQUAL;
    const char *operands = swaps || decode_flag(decoder, "L2::cache_hint") ? "DaSs" : "DaS";
    Transfer *form = decode_transfer(decoder, WORD_TYPES | HALF_TYPES,
                                     (Ordering){.strong = true, .scope = SCOPE_GPU},
                                     operands + !returns, 1 + returns);
    uint32_t count = form->bytes / form->item_bytes;
    if (count > 1 && (swaps || !type_is_float(decoder->instr->type)))
        decode_fail(decoder, "only sums, minima and maxima of floats come as vectors");
    if (returns)
        decode_length(decoder, 0, count);
    if (type_in(decoder->instr->type, HALF_TYPES))
        decode_require(decoder, "noftz");
    form->reduction = reduction;
    form->returns = returns;
    decoder->instr->run = run_atom;
}

const Opcode load_store_opcodes[] = {
    {"ld", decode_ld, 0, 0},        {"ldu", decode_ld, 0, 0},       {"st", decode_st, 0, 0},
    {"atom", decode_atom, 0, true}, {"red", decode_atom, 0, false}, {0},
};
