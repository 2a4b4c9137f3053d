#include "emit/sm100/mma.h"
#include "emit/cta/descriptor.h"
#include "emit/scheduler/scheduler.h"
#include "emit/sm100/scale_factors.h"
#include "emit/sm100/tmem.h"
#include "emit/sm100/widening.h"

/* Where the instruction descriptor's fields begin. Each pair is the rows', then the columns'. */
enum { ACC_TYPE = 4, COLUMN_COUNT = 17, SCALE_TYPE = 23, ROW_COUNT = 24 };
static const int type_field[SIDES] = {7, 10};
static const int transpose_field[SIDES] = {15, 16};
static const int scale_byte_field[SIDES] = {29, 4};

/* `scale_byte` is where this MMA's scale factors begin in their words. */
static int instruction_descriptor(const Gemm *g, int scale_byte)
{
    int bits = g->mma.m / 16 << ROW_COUNT | g->mma.n / 8 << COLUMN_COUNT;
    if (g->op->scale_block)
        bits |= (g->op->scale_type == TYPE_UE8M0) << SCALE_TYPE; /* ue8m0, or else ue4m3 */
    else
        bits |= 1 << ACC_TYPE; /* f32 */
    for (Side side = 0; side < SIDES; side++) {
        const Operand *o = &g->operands[side];
        DataType type = g->operands[o->format.widened ? !side : side].format.type;
        bool is_first_of_kind = type == TYPE_F16 || type == TYPE_E4M3;
        bits |= !is_first_of_kind << type_field[side] | !o->k_major << transpose_field[side] |
                scale_byte << scale_byte_field[side];
    }
    return bits;
}

Mma mma_open(Emit *e, const Kernel *k, Val tmem)
{
    Mma mma = {.k = k, .tmem = tmem};
    if (widens(k->g))
        mma.chunks = ptx_var(e, "chunks", V(0));
    else
        mma.descriptors[ROWS] = ptx_let(e, "row_operand", descriptor_base(k, ROWS, V(0)));
    mma.descriptors[COLUMNS] = ptx_let(e, "column_operand", descriptor_base(k, COLUMNS, V(0)));
    return mma;
}

/* TMA loads whole blocks of scale factors, so the tile's may begin in the middle of one. */
void mma_begin_tile(Emit *e, Mma *mma, Tile *tile)
{
    const Gemm *g = mma->k->g;
    if (!g->sm100.loads_chunks || g->tile.n % CHUNK_ROWS == 0)
        return;
    locate_tile(e, mma->k, tile);
    mma->skipped = ptx_let(e, "skipped", quot(rem(tile->origin[COLUMNS], CHUNK_ROWS), WARP));
}

/* `depth` counts values of k into the stage, whose descriptors are `stage`. */
static void issue_mma(Emit *e, const Mma *mma, Val acc, const Val stage[SIDES], int depth, Val adds)
{
    const Gemm *g = mma->k->g;
    Val a = descriptor(e, g, ROWS, stage[ROWS], 0, depth);
    Val b = descriptor(e, g, COLUMNS, stage[COLUMNS], 0, depth);
    if (!g->op->scale_block) {
        op(e, "tcgen05.mma.cta_group::$.kind::$ [$], $, $, $, $;", g->cta_group, g->op->kind, acc,
           a, b, instruction_descriptor(g, 0), adds);
        return;
    }
    int scale = depth % g->tile.k / g->op->scale_block, chunk = scale / CHUNK_SCALES;
    static const char *const counts[] = {
        [1] = "scale_vec::1X", "scale_vec::2X", [4] = "scale_vec::4X"};
    const char *block = g->op->scale_block == 16 ? "block16" : "block32";
    op(e, "tcgen05.mma.cta_group::$.kind::$.block_scale.$ [$], $, $, $, [$], [$], $;", g->cta_group,
       g->op->kind, g->sm100.counts_scales ? counts[g->mma.k / g->op->scale_block] : block, acc, a,
       b, instruction_descriptor(g, scale % CHUNK_SCALES), chunk_columns(g, mma->tmem, 0, chunk),
       add(chunk_columns(g, mma->tmem, 1, chunk), mma->skipped), adds);
}

static void multiply_chunk(Emit *e, const Mma *mma, Val acc, Val tokens, int depth, Val accumulates)
{
    const Gemm *g = mma->k->g;
    QueueSlot slot = queue_slot(e, mma->k, &g->sm100.operands, mma->chunks);
    await(e, slot.full, slot.lap);
    tmem_fence(e, "after");
    LET(e, weights, operand_columns(g, mma->tmem, slot));
    IF(e, elected(e))
        for (int k = 0; k < g->widening.chunk; k += g->mma.k)
            op(e, "tcgen05.mma.cta_group::1.kind::$ [$], [$], $, $, $;", g->op->kind, acc,
               add(weights, k / 2), descriptor(e, g, COLUMNS, tokens, 0, depth + k),
               instruction_descriptor(g, 0), k ? V(true) : accumulates);
    commit(e, g, slot.empty, V(0));
    count_item(e, &g->sm100.operands, mma->chunks);
}

void multiply_widened(Emit *e, const Mma *mma, PipelineState at, int i, Val acc, Val accumulates)
{
    const Gemm *g = mma->k->g;
    for (int depth = 0; depth < g->tile.k; depth += g->widening.chunk)
        SCOPE(e) {
            LET(e, columns, descriptor_stage(mma->descriptors[COLUMNS], at));
            multiply_chunk(e, mma, acc, columns, i * g->tile.k + depth,
                           depth ? V(true) : accumulates);
        }
}

void multiply_k_tile(Emit *e, const Mma *mma, PipelineState at, int i, Val acc, Val accumulates)
{
    const Gemm *g = mma->k->g;
    SCOPE(e) {
        LET(e, rows, descriptor_stage(mma->descriptors[ROWS], at));
        LET(e, columns, descriptor_stage(mma->descriptors[COLUMNS], at));
        IF(e, elected(e)) {
            if (g->op->scale_block)
                move_scale_factors(e, g, mma->tmem, slot_scales(at, i));
            for (int k = 0; k < g->tile.k; k += g->mma.k)
                issue_mma(e, mma, acc, (Val[]){rows, columns}, i * g->tile.k + k,
                          k ? V(true) : accumulates);
        }
    }
}

void commit(Emit *e, const Gemm *g, Val barrier, Val mask)
{
    bool to_others = !is_constant(mask);
    WHEN(e, elected(e))
        op(e, "tcgen05.commit.cta_group::$.mbarrier::arrive::one.shared::cluster$.b64 [$]$$;",
           g->cta_group, to_others ? ".multicast::cluster" : "", barrier, to_others ? ", " : "",
           to_others ? mask : V(""));
}
