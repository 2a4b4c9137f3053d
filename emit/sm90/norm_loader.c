#include "emit/sm90/norm_loader.h"
#include "emit/load/cp_async.h"
#include "emit/rowwise/chunk.h"
#include "emit/rowwise/rms_norm.h"
#include "emit/rowwise/worker.h"
#include "emit/scheduler/scheduler.h"

typedef struct {
    const Kernel *k;
    RowAccess format;
    int rows, chunks; /* that the warp has, and that a lane has of each */
    Val first_line;   /* of the tile */
    Val tokens, weights, factors;
} Held;

static Val words_of(const Held *h, int row, int chunk)
{
    return chunk_at(h->tokens, h->format.type, row * h->chunks + chunk);
}

static Val column_of(const Held *h, int chunk)
{
    return mul(add(h->k->lane, chunk * WARP), CHUNK_VALUES);
}

static void load_rows(Emit *e, Held *h, const Tile *tile)
{
    const Kernel *k = h->k;
    DataType type = h->format.type;
    h->tokens = ptx_declare(e, "x", S32, h->rows * h->chunks * chunk_words(type));
    h->weights = ptx_declare(e, "weight", S32, h->chunks * chunk_words(type));
    for (int row = 0; row < h->rows; row++)
        SCOPE(e) {
            LET(e, token, add(add(tile->origin[COLUMNS], h->first_line), row));
            ROW(e, from, view(k->entry, TENSOR_A, type), h->format, token, k->depth);
            from.length = ptx_let(e, "length", choose(lt(token, tile->token_end), k->depth, 0));
            for (int chunk = 0; chunk < h->chunks; chunk++)
                load_chunk(e, words_of(h, row, chunk), &from, column_of(h, chunk));
        }
    ROW(e, weights, view(k->entry, TENSOR_NORM_WEIGHT, type), h->format, 0, k->depth);
    for (int chunk = 0; chunk < h->chunks; chunk++)
        load_chunk(e, chunk_at(h->weights, type, chunk), &weights, column_of(h, chunk));
}

static void find_factors(Emit *e, Held *h)
{
    h->factors = ptx_declare(e, "norm", F32, h->rows);
    for (int row = 0; row < h->rows; row++) {
        Val total = at(h->factors, row);
        set(e, total, 0.0);
        for (int chunk = 0; chunk < h->chunks; chunk++)
            SCOPE(e)
                add_squares(e, h->format.type, words_of(h, row, chunk), total);
        reduce_lanes(e, OP_ADD, total, WARP);
        set(e, total, reciprocal_rms(e, h->k->entry, total, h->k->depth));
    }
}

static void fill_stage(Emit *e, const Held *h, PipelineState put, int chunk)
{
    const Kernel *k = h->k;
    const Gemm *g = k->g;
    const Operand *o = &g->operands[COLUMNS];
    int lanes_a_tile = g->tile.k / CHUNK_VALUES;
    Val k_tile = mad(quot(k->lane, lanes_a_tile), g->pipeline.tile_bytes, slot_address(put, 0));
    Val byte = mul(rem(k->lane, lanes_a_tile), o->row_bytes / lanes_a_tile);
    await(e, empty(put), put.phase);
    for (int row = 0; row < h->rows; row++) {
        Val words = words_of(h, row, chunk);
        normalize(e, o->format.type, words, at(h->factors, row),
                  chunk_at(h->weights, o->format.type, chunk), g->sm90.norm_offset);
        op(e, "st.shared.v4.b32 [$], {$};",
           add(add(k_tile, swizzled(o, add(h->first_line, row), byte)), o->offset), words);
    }
    op(e, "fence.proxy.async.shared::cta;");
    sync_warp(e);
    WHEN(e, eq(k->lane, 0))
        arrive(e, full(put));
}

void norm_loader(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    const Operand *o = &g->operands[COLUMNS];
    Held h = {k, {o->format.type, o->alignment}, .rows = g->tile.n / NORM_WARPS};
    h.chunks = (int)CEIL_DIV(k->depth.k, WARP * CHUNK_VALUES);
    section(e, "$ warps load the tokens and normalize them", NORM_WARPS);
    LET(e, nth, sub(k->warp, g->sm90.first_norm_warp));
    h.first_line = ptx_let(e, "first_line", mul(nth, h.rows));
    prefetch_row(e, view(k->entry, TENSOR_NORM_WEIGHT, o->format.type), V(0), k->depth,
                 mad(nth, WARP, k->lane), NORM_WARPS * WARP);
    WRITER(e, put, k);
    FOR_TILES(e, tile, k) {
        pdl_wait(e, k->pdl);
        load_rows(e, &h, &tile);
        find_factors(e, &h);
        for (int chunk = 0; chunk < h.chunks; chunk++) {
            fill_stage(e, &h, put, chunk);
            advance(e, put);
        }
    }
}
