#include "emit/scheduler/scheduler.h"
#include "emit/scheduler/elastic.h"
#include "emit/scheduler/grid.h"
#include "emit/scheduler/groups.h"

/* Neighbouring tiles that have the same tokens and the same slice. */
static Val sweep_length(const Kernel *k)
{
    return k->g->schedule.slice_stages ? spans(k, weight_side(k->g), k->n) : V(1);
}

static Val clusters_in(Emit *e, const Kernel *k, const char *ctas)
{
    return quot(special(e, ctas), k->g->cluster.m);
}

void count_dense_tiles(Emit *e, Kernel *k)
{
    const Gemm *g = k->g;
    Val tiles = mul(spans(k, token_side(g), k->m), tiles_across(k));
    if (g->schedule.elastic) {
        tiles = elastic_tile_count(e, k, tiles, tiles_across(k), clusters_in(e, k, "%nctaid.x"));
        tiles = k->elastic_tiles = ptx_let(e, "tiles_a_batch", tiles);
    }
    k->tile_count = ptx_let(e, "tile_count", mul(tiles, param(e, k->entry, "batches")));
    if (g->pipeline.most_stages > g->pipeline.stages)
        elastic_divide_pipeline(e, k, tiles_across(k));
}

/*
 * The raster direction is walked first, in bands of several tiles abreast, and every other band
 * backwards. Tiles that run together then share much of what they load.
 */
static void rasterize(Emit *e, const Gemm *g, Val index, const Val count[SIDES], Val out[SIDES])
{
    Side first = g->schedule.raster == RASTER_ALONG_M ? ROWS : COLUMNS, second = !first;
    int abreast = MAX(g->schedule.band, 1);
    LET(e, band, quot(index, mul(count[first], abreast)));
    LET(e, in_band, sub(index, mul(band, mul(count[first], abreast))));
    bool is_whole = abreast == 1 || (is_constant(count[second]) && count[second].k % abreast == 0);
    LET(e, width, is_whole ? V(abreast) : min(sub(count[second], mul(band, abreast)), abreast));
    LET(e, forward, quot(in_band, width));
    Val backward = sub(sub(count[first], 1), forward);
    out[first] = choose(g->schedule.band ? eq(rem(band, 2), 0) : V(true), forward, backward);
    out[second] = mad(band, abreast,
                      is_constant(width) ? rem(in_band, width) : sub(in_band, mul(forward, width)));
}

/* An empty slice takes one stage beyond K instead, which loads zeros. */
static void slice_k(Emit *e, const Kernel *k, Tile *tile)
{
    const Gemm *g = k->g;
    Val slice = add(k->slice, rem(quot(tile->index, sweep_length(k)), slices_in_index(k)));
    if (g->schedule.slice_stages) {
        Val first = choose(eq(k->depth, 0), 1, mul(slice, g->schedule.slice_stages));
        tile->k_begin = ptx_let(e, "k_begin", first);
        tile->k_end = add(tile->k_begin, g->schedule.slice_stages);
        return;
    }
    int ways = g->split.ways;
    LET(e, k_stages, cdiv(k->depth, g->tile.k * g->k_group));
    Val begin = quot(mul(slice, k_stages), ways), end = quot(mul(add(slice, 1), k_stages), ways);
    LET(e, is_empty, is_constant(k_stages) && k_stages.k >= ways ? V(false) : eq(begin, end));
    tile->k_begin = ptx_let(e, "k_begin", choose(is_empty, add(k_stages, 1), begin));
    tile->k_end = ptx_let(e, "k_end", choose(is_empty, add(k_stages, 2), end));
}

void locate_tile(Emit *e, const Kernel *k, Tile *tile)
{
    const Gemm *g = k->g;
    Side tokens = token_side(g), weights = weight_side(g);
    Val index = tile->index, first_token = V(0), count[SIDES], position[SIDES];
    tile->token_end = k->m;
    if (g->schedule.groups)
        groups_locate(e, k, tile, &index, &first_token);

    count[tokens] = ptx_let(e, "token_tiles", spans(k, tokens, sub(tile->token_end, first_token)));
    count[weights] = ptx_let(e, "weight_tiles", spans(k, weights, k->n));
    Val sweep = sweep_length(k);
    index = mad(quot(index, mul(sweep, slices_in_index(k))), sweep, rem(index, sweep));
    Val skipped = V(0);
    if (!g->schedule.groups) {
        LET(e, per_batch,
            g->schedule.elastic ? k->elastic_tiles : mul(count[ROWS], count[COLUMNS]));
        tile->batch = ptx_let(e, "batch", quot(index, per_batch));
        index = sub(index, mul(tile->batch, per_batch));
        if (g->schedule.elastic)
            skipped = elastic_enter_part(e, per_batch, &index, count);
    }
    rasterize(e, g, ptx_let(e, "place", index), count, position);
    position[weights] = add(position[weights], skipped);

    for (Side side = 0; side < SIDES; side++) {
        Val cta = mad(position[side], along(g->cluster, side), k->place[side]);
        Val origin = mad(cta, along(g->tile, side), side == tokens ? first_token : V(0));
        if (side == tokens && g->schedule.elastic)
            elastic_take_share(e, tile, first_token, ptx_let(e, "share", cta),
                               mul(count[side], g->cluster.n));
        else
            tile->origin[side] =
                ptx_let(e, side == tokens ? "first_token" : "first_weight", origin);
    }
}

/* A whole sweep, unless that would leave CTAs idle. */
static Val run_length(Emit *e, const Kernel *k)
{
    if (!k->g->schedule.slice_stages)
        return V(1);
    Val ctas = clusters_in(e, k, "%nctaid.x");
    return min(quot(add(k->tile_count, sub(ctas, 1)), ctas), sweep_length(k));
}

/* In a persistent schedule: the next of this run, or else the first of our next run. */
static Val following_index(Emit *e, const Kernel *k, const Tile *tile)
{
    Val next = add(tile->index, 1), others = sub(clusters_in(e, k, "%nctaid.x"), 1);
    return add(next, choose(eq(rem(next, tile->run), 0), mul(others, tile->run), 0));
}

Val keeps_tokens(const Kernel *k, const Tile *tile)
{
    return both(ne(rem(tile->index, tile->run), 0), ne(rem(tile->index, sweep_length(k)), 0));
}

Tile turn_loop_open(Emit *e, const Kernel *k)
{
    Tile tile = {0};
    ptx_open_scope(e);
    tile.run = ptx_let(e, "run", run_length(e, k));
    tile.index = ptx_var(e, "tile", mul(clusters_in(e, k, "%ctaid.x"), tile.run));
    if (k->g->schedule.kind == ONE_TILE) {
        ptx_open_if(e, lt(tile.index, k->tile_count));
    } else {
        tile.turn = ptx_var(e, "turn", V(0));
        ptx_open_while(e, "tile", lt(tile.index, k->tile_count));
    }
    slice_k(e, k, &tile);
    return tile;
}

Tile tile_loop_open(Emit *e, const Kernel *k)
{
    Tile tile = turn_loop_open(e, k);
    locate_tile(e, k, &tile);
    return tile;
}

static Val tile_info_address(PipelineState c)
{
    return mad(c.stage, TILE_INFO_BYTES, reserved(c.k, c.k->g->pipeline.tile_info));
}

void announce_tile(Emit *e, PipelineState writer, const Tile *tile)
{
    if (!writer.k->g->pipeline.has_tile_info)
        return;
    comment(e, "Tell the consumers where this tile lies.");
    await(e, empty(writer), writer.phase);
    op(e, "st.shared.v4.b32 [$], {$, $, $, $};", tile_info_address(writer), tile->batch,
       tile->origin[ROWS], tile->origin[COLUMNS], tile->token_end);
}

void learn_tile(Emit *e, PipelineState reader, Tile *tile)
{
    if (!reader.k->g->pipeline.has_tile_info) {
        locate_tile(e, reader.k, tile);
        return;
    }
    tile->batch = ptx_declare(e, "batch", S32, 0);
    tile->origin[ROWS] = ptx_declare(e, "first_row", S32, 0);
    tile->origin[COLUMNS] = ptx_declare(e, "first_column", S32, 0);
    tile->token_end = ptx_declare(e, "token_end", S32, 0);
    await(e, full(reader), reader.phase);
    op(e, "ld.shared.v4.b32 {$, $, $, $}, [$];", tile->batch, tile->origin[ROWS],
       tile->origin[COLUMNS], tile->token_end, tile_info_address(reader));
    sync_warp(e);
}

void tile_loop_close(Emit *e, const Kernel *k, const Tile *tile)
{
    const Schedule *schedule = &k->g->schedule;
    if (schedule->kind == PERSISTENT)
        set(e, tile->index, following_index(e, k, tile));
    else if (schedule->kind != ONE_TILE)
        k->next_tile(e, k, tile);
    if (schedule->kind != ONE_TILE)
        set(e, tile->turn, add(tile->turn, 1));
    ptx_close(e);
    ptx_close(e);
}

Val is_last_tile(Emit *e, const Kernel *k, const Tile *tile)
{
    if (k->g->schedule.kind == ONE_TILE)
        return V(true);
    return ge(following_index(e, k, tile), k->tile_count);
}
