/* The matrix instructions of one warp: mma.sync, ldmatrix, stmatrix and movmatrix. */
#include "src/sim/isa/families.h"
#include "src/sim/isa/matrix.h"

enum { M = 16, N = 8, MAX_K = 32, SIDE = 8 };

typedef struct {
    Type a, b;
    uint32_t k;
} WarpProduct;

static void run_mma(Step *step)
{
    const WarpProduct *form = step->instr->form;
    float a[MAX_K * M];
    float b[MAX_K * N];
    float product[M * N] = {0};
    matrix_load_fragment(step->warp, &step->operands[1], form->a, M, a, M);
    matrix_load_fragment(step->warp, &step->operands[2], form->b, N, b, N);
    matrix_multiply(product, N, a, b, M, N, form->k);
    matrix_add_fragment(step->warp, &step->operands[0], &step->operands[3], product, N);
}

static void decode_mma(Decoder *decoder)
{
    WarpProduct *form = decode_form(decoder, sizeof *form);
    decode_aligned(decoder);
    form->k = 4U << decode_required_choice(decoder, "m16n8k4|m16n8k8|m16n8k16|m16n8k32");
    decode_require(decoder, "row");
    decode_require(decoder, "col");
    decode_flag(decoder, "kind::f8f6f4");
    decoder->instr->type = decode_type(decoder, ONLY(F32));
    form->a = decode_type(decoder, MATRIX_TYPES);
    form->b = decode_type(decoder, matrix_partners(form->a));
    decode_type(decoder, ONLY(F32));
    uint32_t depth = form->k * type_info[form->a].bits;
    if (depth != 128 && depth != 256)
        decode_fail(decoder, "the type does not come in this shape");
    decode_operands(decoder, "DSSS");
    decode_length(decoder, 0, 4);
    decode_length(decoder, 1, depth / 64);
    decode_length(decoder, 2, depth / 128);
    decode_length(decoder, 3, 4);
    decoder->instr->run = run_mma;
}

typedef struct {
    Space space;
    bool transposes;
} Move;

/* An 8x8 matrix. Lane l holds elements 2l and 2l + 1 of it, or of its transpose. */
typedef struct {
    uint16_t at[SIDE * SIDE];
} Square;

static Square transposed(const Square *square)
{
    Square result;
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            result.at[column * SIDE + row] = square->at[row * SIDE + column];
    return result;
}

static Square gather(const uint64_t *row, bool transposes)
{
    Square square;
    for (size_t lane = 0; lane < WARP_SIZE; lane++)
        store_bytes(&square.at[2 * lane], 4, row[lane]);
    return transposes ? transposed(&square) : square;
}

static void scatter(uint64_t *row, Square square, bool transposes)
{
    if (transposes)
        square = transposed(&square);
    for (size_t lane = 0; lane < WARP_SIZE; lane++)
        row[lane] = load_bytes(&square.at[2 * lane], 4);
}

static Place row_place(const Step *step, int operand, uint32_t lane)
{
    const Move *form = step->instr->form;
    return memory_shared_place(step, form->space, step_value(step, operand, lane), 2 * SIDE);
}

static void run_ldmatrix(Step *step)
{
    const Move *form = step->instr->form;
    const Operand *targets = &step->operands[0];
    Square squares[4];
    Access access = step_access(step, ACCESS_READ);
    for (uint32_t lane = 0; lane < targets->count * SIDE; lane++) {
        Place place = row_place(step, 1, lane);
        access.lane = lane;
        memcpy(&squares[lane / SIDE].at[(size_t)lane % SIDE * SIDE],
               memory_shared(&access, place.cta, place.address, sizeof(uint16_t[SIDE])),
               sizeof(uint16_t[SIDE]));
    }
    shadow_finish(&access);
    for (uint32_t i = 0; i < targets->count; i++)
        scatter(step_target(step, &targets->items[i]), squares[i], form->transposes);
}

static void run_stmatrix(Step *step)
{
    const Move *form = step->instr->form;
    const Operand *sources = &step->operands[1];
    Access access = step_store(step);
    for (uint32_t i = 0; i < sources->count; i++) {
        Square square = gather(step_source(step, &sources->items[i]), form->transposes);
        for (size_t row = 0; row < SIDE; row++) {
            access.lane = i * SIDE + (uint32_t)row;
            memory_store(step, &access, row_place(step, 0, access.lane), &square.at[row * SIDE],
                         sizeof(uint16_t[SIDE]));
        }
    }
    shadow_finish(&access);
    step_progress(step);
}

static void run_movmatrix(Step *step)
{
    scatter(step_target(step, &step->operands[0]),
            gather(step_source(step, &step->operands[1]), true), false);
}

static void decode_square(Decoder *decoder)
{
    decode_aligned(decoder);
    decode_require(decoder, "m8n8");
    decode_type(decoder, ONLY(B16));
}

static void decode_move(Decoder *decoder)
{
    bool stores = decoder->variant;
    Move *form = decode_form(decoder, sizeof *form);
    decode_square(decoder);
    form->space = decode_space(decoder);
    form->transposes = decode_flag(decoder, "trans");
    decode_operands(decoder, stores ? "aS" : "Da");
    decode_length(decoder, stores, 1U << decode_required_choice(decoder, "x1|x2|x4"));
    decoder->instr->run = stores ? run_stmatrix : run_ldmatrix;
}

static void decode_movmatrix(Decoder *decoder)
{
    decode_square(decoder);
    decode_require(decoder, "trans");
    decode_operands(decoder, "ds");
    decoder->instr->run = run_movmatrix;
}

const Opcode mma_opcodes[] = {
    {"mma", decode_mma, 75, 0},
    {"ldmatrix", decode_move, 75, false},
    {"stmatrix", decode_move, 90, true},
    {"movmatrix", decode_movmatrix, 75, 0},
    {0},
};
