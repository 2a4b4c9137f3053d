#include "emit/epilogue/subtile.h"

#include "emit/ptx/convert.h"

int step_count(const Gemm *g, int width)
{
    return CEIL_DIV(width, g->epilogue.step.width);
}

Fragment step_of(const Gemm *g, Fragment all, int step)
{
    int first = step * g->epilogue.step.width / 2;
    int count = MIN(g->epilogue.step.width / 2, all.sums.count - first);
    return (Fragment){slice(all.sums, first, count),
                      {all.corner[ROWS], add(all.corner[COLUMNS], 2 * first)}};
}

Val step_has_tokens(const Gemm *g, const Tile *tile, Fragment step)
{
    if (!g->schedule.elastic)
        return V(true);
    return lt(add(tile->origin[COLUMNS], step.corner[COLUMNS]), tile->token_end);
}

int word_count(const Gemm *g, int width)
{
    return output_count(g, width) * type_bits(g->c.type) / 32;
}

Val declare_words(Emit *e, const Gemm *g, int width)
{
    return ptx_declare(e, "out", g->c.type == TYPE_F32 ? F32 : S32, word_count(g, width));
}

Val words_of_step(const Gemm *g, Val words, Val sums, Fragment step)
{
    int before = 2 * (step.sums.index - sums.index);
    return slice(words, word_count(g, before), word_count(g, fragment_width(step)));
}

void store_outputs(Emit *e, const Gemm *g, const char *space, Val address, Val words, int i,
                   int run)
{
    if (g->c.type == TYPE_F32)
        op(e, run == 2 ? "st.$.v2.f32 [$], {$};" : "st.$.f32 [$], $;", space, address,
           slice(words, i, run));
    else
        op(e, "st.$.b$ [$], $;", space, 16 * run, address,
           run == 2 ? at(words, i / 2) : half_of(e, at(words, i / 2), i % 2));
}
