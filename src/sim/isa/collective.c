/* Instructions by which the lanes of a warp exchange values. */
#include "src/sim/isa/reduction.h"

/* Each lane's results, written only when all have been computed from the old registers. */
typedef struct {
    uint32_t value;
    bool flag;
} Outcome;

typedef struct Collective {
    Outcome (*compute)(const Step *step, uint32_t lane, Lanes members);
    int mode;
    Reduction reduction;
} Collective;

static int mode_of(const Step *step)
{
    return ((const Collective *)step->instr->form)->mode;
}

static void run_collective(Step *step)
{
    const Collective *form = step->instr->form;
    const Operand *targets = &step->operands[0];
    Outcome outcomes[WARP_SIZE] = {0};
    FOR_LANES(lane, step->lanes) {
        Lanes members = (Lanes)step_value(step, (int)step->instr->operand_count - 1, lane);
        outcomes[lane] = form->compute(step, lane, members & step->lanes);
    }
    FOR_LANES(lane, step->lanes) {
        step_target(step, &targets->items[0])[lane] = outcomes[lane].value;
        if (targets->count > 1)
            step_target(step, &targets->items[1])[lane] = outcomes[lane].flag;
    }
}

static Outcome shuffle(const Step *step, uint32_t lane, Lanes members)
{
    enum { UP, DOWN, BUTTERFLY, INDEX };
    int self = (int)lane;
    int distance = (int)(step_value(step, 2, lane) % WARP_SIZE);
    int clamp = (int)(step_value(step, 3, lane) % WARP_SIZE);
    int segment = (int)((step_value(step, 3, lane) >> 8) % WARP_SIZE);
    int limit = (self & segment) | (clamp & ~segment);
    int sources[] = {[UP] = self - distance,
                     [DOWN] = self + distance,
                     [BUTTERFLY] = self ^ distance,
                     [INDEX] = (self & segment) | (distance & ~segment)};
    int source = sources[mode_of(step)];
    bool inside = mode_of(step) == UP ? source >= limit : source <= limit;
    source = inside ? source : self;
    bool present = members >> source & 1;
    return (Outcome){present ? (uint32_t)step_value(step, 1, source) : REGISTER_POISON, inside};
}

/* The members in which operand 1 has this value. */
static Lanes lanes_with(const Step *step, Lanes members, uint64_t value)
{
    unsigned bits = type_info[step->instr->type].bits;
    Lanes found = 0;
    FOR_LANES(lane, members)
        found |= (Lanes)(low_bits(step_value(step, 1, lane) ^ value, bits) == 0) << lane;
    return found;
}

static Outcome vote(const Step *step, uint32_t lane, Lanes members)
{
    (void)lane;
    Lanes ayes = lanes_with(step, members, 1);
    uint32_t results[] = {ayes == members, ayes != 0, ayes == members || ayes == 0, ayes};
    return (Outcome){results[mode_of(step)], false};
}

static Outcome match(const Step *step, uint32_t lane, Lanes members)
{
    Lanes alike = lanes_with(step, members, step_value(step, 1, lane));
    bool needs_all = mode_of(step);
    return (Outcome){needs_all && alike != members ? 0 : alike, alike == members};
}

static Outcome reduce(const Step *step, uint32_t lane, Lanes members)
{
    const Collective *form = step->instr->form;
    uint64_t total = step_value(step, 1, lane);
    FOR_LANES(other, members & ~(1U << lane))
        total =
            reduction_apply(form->reduction, step->instr->type, total, step_value(step, 1, other));
    return (Outcome){(uint32_t)total, false};
}

/* The ISA promises the same lane each time, but not the first. */
static Outcome elect(const Step *step, uint32_t lane, Lanes members)
{
    bool by_last = step->machine->launch->options.seed % 2 && !step->machine->lenient;
    uint32_t chosen = by_last ? last_lane(members) : first_lane(members);
    return (Outcome){chosen, lane == chosen};
}

static Collective *decode_collective(Decoder *decoder, const char *operands,
                                     Outcome (*compute)(const Step *, uint32_t, Lanes))
{
    Collective *form = decode_form(decoder, sizeof *form);
    form->compute = compute;
    decode_require(decoder, "sync");
    decode_operands(decoder, operands);
    decoder->instr->convergence = CONVERGE_MASK;
    decoder->instr->run = run_collective;
    return form;
}

static void decode_shfl(Decoder *decoder)
{
    Collective *form = decode_collective(decoder, "pssss", shuffle);
    form->mode = decode_required_choice(decoder, "up|down|bfly|idx");
    decode_type(decoder, ONLY(B32));
}

static void decode_vote(Decoder *decoder)
{
    enum { BALLOT = 3 };
    Collective *form = decode_collective(decoder, "pss", vote);
    form->mode = decode_required_choice(decoder, "all|any|uni|ballot");
    decode_type(decoder, form->mode == BALLOT ? ONLY(B32) : ONLY(PRED));
    decoder->instr->type = TYPE_PRED;
}

static void decode_match(Decoder *decoder)
{
    Collective *form = decode_collective(decoder, "pss", match);
    form->mode = decode_required_choice(decoder, "any|all");
    decoder->instr->type = decode_type(decoder, ONLY(B32) | ONLY(B64));
}

static void decode_redux(Decoder *decoder)
{
    Collective *form = decode_collective(decoder, "pss", reduce);
    form->reduction = reduction_decode(decoder, REDUCE_XOR);
    TypeSet real = form->reduction == REDUCE_MIN || form->reduction == REDUCE_MAX ? ONLY(F32) : 0;
    decoder->instr->type = decode_type(decoder, ONLY(U32) | ONLY(S32) | ONLY(B32) | real);
}

static void decode_elect(Decoder *decoder)
{
    decode_collective(decoder, "ps", elect);
    decode_length(decoder, 0, 2);
}

static void run_activemask(Step *step)
{
    FOR_LANES(lane, step->lanes)
        step_target(step, &step->operands[0])[lane] = step->lanes;
}

static void decode_activemask(Decoder *decoder)
{
    decode_operands(decoder, "d");
    decoder->instr->run = run_activemask;
}

/* Ordering is tracked by the warp, so a part of one can order nothing. */
static void run_warp_sync(Step *step)
{
    if (!(step->warp->live & ~step_value(step, 0, first_lane(step->lanes))))
        warp_meet(step->warp, ALL_LANES);
}

static void decode_warp_sync(Decoder *decoder)
{
    decode_operands(decoder, "s");
    decoder->instr->convergence = CONVERGE_MASK;
    decoder->instr->run = run_warp_sync;
}

const Opcode collective_opcodes[] = {
    {"shfl", decode_shfl, 0, 0},
    {"vote", decode_vote, 0, 0},
    {"match", decode_match, 70, 0},
    {"redux", decode_redux, 80, 0},
    {"elect", decode_elect, 90, 0},
    {"activemask.b32", decode_activemask, 0, 0},
    {"bar.warp.sync", decode_warp_sync, 0, 0},
    {0},
};
