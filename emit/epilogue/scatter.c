#include "emit/epilogue/scatter.h"

#include "emit/epilogue/bounds.h"
#include "emit/ptx/convert.h"

static void add_outputs(Emit *e, DataType type, Val address, Val words, int i, int run)
{
    for (int j = 0; j < run && type == TYPE_F32; j++)
        op(e, "red.global.add.f32 [$], $;", add(address, 4 * j), at(words, i + j));
    if (type != TYPE_F32)
        op(e, "red.global.add.noftz.$$ [$], $;", type_name(type), run == 2 ? "x2" : "", address,
           run == 2 ? at(words, i / 2) : half_of(e, at(words, i / 2), i % 2));
}

void scatter_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words)
{
    const Gemm *g = f->k->g;
    Side tokens = token_side(g), weights = weight_side(g);
    bool turns = g->epilogue.turns_pairs;
    int width = fragment_width(step), run = g->epilogue.paired || turns ? 2 : 1;
    View names = view(f->k->entry, TENSOR_TOPK_IDS, TYPE_I32);
    Reach reach = lane_reach(e, f, tile, step);
    if (turns) {
        turn_words(e, words);
        turn_reach(e, f->k, &reach);
    }

    REGS(e, target, S32, slot_count(g, tokens, width));
    REGS(e, row, U64, target.count);
    for (int i = 0; i < target.count; i += 1 + turns) {
        set(e, at(target, i), -1);
        WHEN(e, slot_is_inside(g, &reach, tokens, i))
            op(e, "ld.global.b32 $, [$];", at(target, i),
               address_of(names, 0, 0, add(reach.first[tokens], slot_offset(g, tokens, i))));
        set(e, at(row, i), address_of(f->c, 0, at(target, i), reach.first[weights]));
    }
    for (int i = 0; i < output_count(g, width); i += run) {
        Output o = output_at(g, i);
        Val names_a_row = expr(e, PRED, "setp.lo.u32 $, $, $;", at(target, o.slot[tokens]),
                               param(e, f->k->entry, "c_rows"));
        WHEN(e, both(names_a_row, slot_is_inside(g, &reach, weights, o.slot[weights])))
            add_outputs(e, g->c.type, output_address(g, row, i), words, i, run);
    }
}
