#include "emit/scheduler/elastic.h"

Val elastic_tile_count(Emit *e, const Kernel *k, Val fewest, Val weight_tiles, Val clusters)
{
    Val batches = param(e, k->entry, "batches");
    comment(e, "Cut the tokens into more shares, as long as that adds no wave.");
    LET(e, waves, quot(add(mul(fewest, batches), sub(clusters, 1)), clusters));
    LET(e, room, quot(mul(waves, clusters), batches));
    LET(e, most_shares, cdiv(k->m, ELASTIC_GRAIN * k->g->cluster.n));
    LET(e, shares, min(quot(room, weight_tiles), most_shares));
    LET(e, even, mul(shares, weight_tiles));
    comment(e, "One share more for some weights pays only if every cluster gets a narrower tile.");
    Val narrower = mul(mul(sub(room, even), add(shares, 1)), batches);
    return choose(both(lt(shares, most_shares), ge(narrower, clusters)), room, even);
}

/* Every sender sends a box at least: its sharers keep in step with it by waiting for that. */
Val elastic_lines(const Operand *o, Val tokens)
{
    return mul(cdiv(max(tokens, o->senders * o->box_lines), o->box_lines), o->box_lines);
}

void elastic_divide_pipeline(Emit *e, Kernel *k, Val weight_tiles)
{
    const Gemm *g = k->g;
    const Operand *tokens = &g->operands[COLUMNS];
    comment(e, "The narrower the shares are, the more stages the pipeline has room for.");
    LET(e, fewest_shares, mul(quot(k->elastic_tiles, weight_tiles), g->cluster.n));
    Val grains = quot(add(cdiv(k->m, ELASTIC_GRAIN), sub(fewest_shares, 1)), fewest_shares);
    Val lines = elastic_lines(tokens, mul(grains, ELASTIC_GRAIN));
    k->stage_bytes = ptx_let(e, "stage_bytes", mad(lines, tokens->row_bytes, tokens->offset));
    k->stages =
        ptx_let(e, "stages", min(quot(pipeline_bytes(g), k->stage_bytes), g->pipeline.most_stages));
}

Val elastic_enter_part(Emit *e, Val tiles, Val *index, Val count[SIDES])
{
    LET(e, shares, quot(tiles, count[ROWS]));
    LET(e, coarse, sub(count[ROWS], rem(tiles, count[ROWS])));
    LET(e, is_fine, ge(*index, mul(coarse, shares)));
    LET(e, skipped, choose(is_fine, coarse, 0));
    *index = sub(*index, mul(skipped, shares));
    count[ROWS] = ptx_let(e, "part_width", choose(is_fine, sub(count[ROWS], coarse), coarse));
    count[COLUMNS] = ptx_let(e, "part_shares", add(shares, choose(is_fine, 1, 0)));
    return skipped;
}

void elastic_take_share(Emit *e, Tile *tile, Val first_token, Val nth, Val shares)
{
    LET(e, grains, cdiv(sub(tile->token_end, first_token), ELASTIC_GRAIN));
    LET(e, each, quot(grains, shares));
    LET(e, left_over, sub(grains, mul(each, shares)));
    LET(e, share_begin, mad(mad(nth, each, min(nth, left_over)), ELASTIC_GRAIN, first_token));
    Val share_end = mad(add(each, choose(lt(nth, left_over), 1, 0)), ELASTIC_GRAIN, share_begin);
    tile->origin[COLUMNS] = share_begin;
    tile->token_end = ptx_let(e, "share_end", min(share_end, tile->token_end));
}
