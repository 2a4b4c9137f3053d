#include "src/plan/sm100/instruction.h"

enum { USUAL_SCALED_GRAIN = 64 };

int sm100_width_grain(const Config *c, int cta_group, bool swapped)
{
    bool columns_contiguous = swapped ? c->transpose_a : !c->transpose_b;
    return cta_group * (columns_contiguous && type_bits(c->a_type) == 8 ? 16 : 8);
}

/* The default is a pair, as far as the other fields allow one. */
static int likely_cta_group(const Planning *p)
{
    const Config *c = p->config;
    Shape mma = c->mma_shape;
    if (mma.m > TMEM_LANES)
        return 2;
    bool odd_cluster = c->cluster_shape.m != AUTO && c->cluster_shape.m % 2;
    bool pair_suits = mma.m == TMEM_LANES && !is_microscaled(p->a) && !p->b.widened &&
                      mma.n % sm100_width_grain(c, 2, c->swap_ab) == 0;
    return pair_suits && !odd_cluster && c->max_sms != 1 ? 2 : 1;
}

static Status check_rows(const Planning *p)
{
    const Config *c = p->config;
    int most = TMEM_LANES * c->cta_group, rows = c->mma_shape.m;
    if (p->b.widened && (rows != TMEM_LANES || c->cta_group != 1))
        return REFUSE(p, FIELD_MMA_SHAPE, "with weight_only, M is 128 and cta_group is 1");
    if (rows == most || (rows == most / 2 && !is_microscaled(p->a)))
        return SM100EMIT_OK;
    if (is_microscaled(p->a))
        return REFUSE(p, FIELD_MMA_SHAPE, "with %s, M is 128 for each CTA of cta_group; try %d",
                      config_word(FIELD_SCALING, c->scaling), most);
    return REFUSE(p, FIELD_MMA_SHAPE, "M is 64 or 128 for each CTA of cta_group (%d); try %d or %d",
                  c->cta_group, most / 2, most);
}

static Status check_columns(Planning *p)
{
    Config *c = p->config;
    int columns = c->mma_shape.n, grain = sm100_width_grain(c, c->cta_group, c->swap_ab);
    int below = MIN(MAX(columns / grain * grain, grain), WIDEST_MMA - grain);
    if (columns % grain || columns > WIDEST_MMA)
        return REFUSE(p, FIELD_MMA_SHAPE,
                      "N must be %sa multiple of %d when cta_group is %d%s; try %d or %d",
                      columns > WIDEST_MMA ? "at most 256, and " : "", grain, c->cta_group,
                      grain > 8 * c->cta_group ? " and that side's FP8 is transposed" : "", below,
                      below + grain);
    if (!is_microscaled(p->a))
        return not_applicable(p, FIELD_IS_SMALL_BN, false, "it is for mxfp8, mxfp4 and nvfp4");

    bool is_small = columns % USUAL_SCALED_GRAIN;
    settle(p, FIELD_IS_SMALL_BN, is_small, "whether N is other than a multiple of 64");
    if (is_small && !c->is_small_bn)
        return REFUSE(p, FIELD_MMA_SHAPE,
                      "without is_small_bn, N is 64, 128, 192 or 256; try %d, or set it",
                      ROUND_UP(columns, USUAL_SCALED_GRAIN));
    return SM100EMIT_OK;
}

Status sm100_select_instruction(Planning *p)
{
    Config *c = p->config;
    Shape mma = c->mma_shape;
    bool four_bits = c->a_type == TYPE_E2M1;
    if (mma.k != p->mma->k && !(four_bits && mma.k == MMA_BYTES))
        return REFUSE(p, FIELD_MMA_SHAPE, "one MMA on %s is %d deep; try %dx%dx%d",
                      type_name(c->a_type), p->mma->k, mma.m, mma.n, p->mma->k);
    settle(p, FIELD_CTA_GROUP, likely_cta_group(p), "a pair, where the shape allows it");
    TRY(check_rows(p));
    TRY(check_columns(p));
    c->mma_shape.k = p->mma->k;
    p->gemm->mma = c->mma_shape;
    p->gemm->cta_group = c->cta_group;
    return SM100EMIT_OK;
}
