#include "emit/sm100/scale_factors.h"
#include "emit/cta/descriptor.h"
#include "emit/load/block_scales.h"
#include "emit/load/cp_async.h"

enum { WORD_BYTES = CHUNK_SCALES, WORDS_ABREAST = CHUNK_ROWS / WARP };

static Val first_block(const Kernel *k, Val slot, Side side)
{
    const Gemm *g = k->g;
    int offset = side == COLUMNS ? g->sm100.chunks_deep * CHUNK_BYTES : 0;
    return mad(slot, g->pipeline.scale_bytes, reserved(k, g->pipeline.scales + offset));
}

void load_scale_factors(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot, Val full)
{
    const Gemm *g = k->g;
    for (Side side = 0; side < SIDES; side++) {
        bool is_a = side == token_side(g);
        Val width = param(e, k->entry, is_a ? "scale_a_batch_step" : "scale_b_batch_step");
        op(e,
           "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes$"
           " [$], [$, {0, $, $, $}], [$];",
           g->cta_group == 2 ? ".cta_group::2" : "", first_block(k, slot, side),
           param(e, k->entry, is_a ? "scale_a_map" : "scale_b_map"),
           mul(k_tile, g->sm100.chunks_deep), quot(tile->origin[side], CHUNK_ROWS),
           mul(tile->batch, width), full);
    }
}

/* One thread's share of a side's scale factors for one K tile: some rows of one chunk. */
typedef struct {
    const Kernel *k;
    const Tile *tile;
    Side side;
    View tensor;
    Val target;       /* of that chunk in the first block */
    Val first, count; /* of its scales along K, as far as K reaches */
} Share;

static Val count_along_k(const Kernel *k)
{
    return cdiv(k->depth, k->g->op->scale_block);
}

/* The byte of a chunk at which a row's word lies. */
static Val within_chunk(Val row)
{
    return mul(mad(rem(row, WARP), WORDS_ABREAST, rem(quot(row, WARP), WORDS_ABREAST)), WORD_BYTES);
}

static Val source_of(const Share *s, Val offset)
{
    Val row = tensor_row(s->k, s->tile, s->side, offset);
    if (!s->k->g->operands[s->side].format.tiled)
        return address_of(s->tensor, s->tile->batch, row, s->first);
    Val chunk = mad(wide(quot(row, CHUNK_ROWS)), cdiv(count_along_k(s->k), CHUNK_SCALES),
                    quot(s->first, CHUNK_SCALES));
    return address_of(s->tensor, s->tile->batch, 0, mad(chunk, CHUNK_BYTES, within_chunk(row)));
}

static void copy_bytes(Emit *e, const Share *s, Val target, Val source)
{
    REGS(e, factor, S32, CHUNK_SCALES);
    VAR(e, word, 0);
    for (int i = 0; i < CHUNK_SCALES; i++) {
        set(e, at(factor, i), 0);
        WHEN(e, lt(i, s->count))
            op(e, "ld.global.u8 $, [$];", at(factor, i), mad(s->tensor.column_stride, i, source));
    }
    for (int i = 0; i < CHUNK_SCALES; i++)
        set(e, word, bor(word, shl(at(factor, i), 8 * i)));
    op(e, "st.shared.b32 [$], $;", target, word);
}

/* Copies the `nth` word of the thread's chunk, counting on through the side's blocks. */
static void copy_word(Emit *e, const Share *s, Val nth, bool at_once)
{
    const Gemm *g = s->k->g;
    SCOPE(e) {
        LET(e, block, quot(nth, CHUNK_ROWS));
        LET(e, word, rem(nth, CHUNK_ROWS));
        LET(e, row,
            mad(block, CHUNK_ROWS, mad(rem(word, WORDS_ABREAST), WARP, quot(word, WORDS_ABREAST))));
        LET(e, target,
            mad(block, g->sm100.chunks_deep * CHUNK_BYTES, mad(word, WORD_BYTES, s->target)));
        LET(e, source, source_of(s, row));
        if (at_once)
            op(e, "cp.async.ca.shared.global [$], [$], 4, $;", target, source, s->count);
        else
            copy_bytes(e, s, target, source);
    }
}

static Val has_aligned_words(const Gemm *g, View scales)
{
    if (g->operands[ROWS].format.tiled)
        return V(true);
    Val all = bor(scales.data, bor(scales.row_stride, scales.batch_stride));
    return both(eq(scales.column_stride, 1), eq(rem(all, WORD_BYTES), 0));
}

/* Past K the factors are zero bytes: a NaN there would spoil the accumulators, even times zero. */
static void copy_side(Emit *e, Share s, Val k_tile, Val slot)
{
    const Kernel *k = s.k;
    const Gemm *g = k->g;
    int deep = g->sm100.chunks_deep, at_a_time = g->warps.producer_threads / deep;
    int words = ROUND_UP(along(g->tile, s.side), CHUNK_ROWS);
    LET(e, chunk, rem(cp_async_thread(k), deep));
    LET(e, first_word, quot(cp_async_thread(k), deep));
    LET(e, wanted, mul(mad(k_tile, deep, chunk), CHUNK_SCALES));
    s.count = ptx_let(e, "scales", max(min(sub(count_along_k(k), wanted), CHUNK_SCALES), 0));
    s.first = ptx_let(e, "first_scale", choose(eq(s.count, 0), 0, wanted));
    s.target = mad(chunk, CHUNK_BYTES, first_block(k, slot, s.side));

    IF(e, has_aligned_words(g, s.tensor))
        for (int i = 0; i < words; i += at_a_time)
            copy_word(e, &s, add(first_word, i), true);
    ELSE(e)
        FOR(e, nth, first_word, words, at_a_time)
            copy_word(e, &s, nth, false);
}

void copy_scale_factors(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot)
{
    for (Side side = 0; side < SIDES; side++) {
        Share share = {k, tile, side, .tensor = scales_of(k, side)};
        SCOPE(e)
            copy_side(e, share, k_tile, slot);
    }
}

Val chunk_columns(const Gemm *g, Val tmem, int block, int chunk)
{
    const Sm100 *plan = &g->sm100;
    int after_acc = plan->accumulators.depth * g->warps.columns;
    return add(tmem, after_acc + (chunk * plan->chunks_abreast + block) * CHUNK_COLUMNS);
}

/* Copies and MMAs run in the order of their issue, so one set of columns serves every K tile. */
void move_scale_factors(Emit *e, const Gemm *g, Val tmem, Val slot_scales)
{
    int deep = g->sm100.chunks_deep;
    LET(e, chunks, descriptor_address(slot_scales));
    for (int i = 0; i < g->sm100.chunks_abreast * deep; i++)
        op(e, "tcgen05.cp.cta_group::$.32x128b.warpx4 [$], $;", g->cta_group,
           chunk_columns(g, tmem, i / deep, i % deep),
           unswizzled_descriptor(e, g, chunks, i * CHUNK_BYTES));
}
