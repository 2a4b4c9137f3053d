#include "src/plan/gemm/launch.h"

#include <stdio.h>

#include "src/plan/gemm/repack.h"
#include "src/plan/gemm/tensor_map.h"

static void pass_operand(Planning *p, Launch *launch, Tensor tensor, const Operand *o, Formula rows)
{
    if (o->loader == LOADER_TMA)
        pass_operand_map(p, launch, tensor, o, rows);
    else
        pass_tensor(p, launch, tensor, BY_ROW | by_batch(p, tensor));
}

static void pass_operands(Planning *p, Launch *launch)
{
    const Gemm *g = p->gemm;
    const Operand *tokens = &g->operands[token_side(g)], *weights = &g->operands[weight_side(g)];
    pass_operand(p, launch, TENSOR_A, tokens, argument(p, ARG_M));
    if (tokens->loader == LOADER_NORM) {
        pass_tensor(p, launch, TENSOR_NORM_WEIGHT, 0);
        pass_param(p, launch, "eps", PARAM_F32, argument(p, ARG_EPS));
    }
    if (!weights->in_parts)
        pass_operand(p, launch, TENSOR_B, weights, argument(p, ARG_N));
    for (int i = 0; weights->in_parts && i < g->parts.count; i++)
        pass_operand(p, launch, tensor_part(TENSOR_B, i), weights,
                     f_int(p, g->parts.begin[i + 1] - g->parts.begin[i]));
    p->contract->joins_parts |= weights->joined;
}

static void pass_scales(Planning *p, Launch *launch, const Operand *o)
{
    static const unsigned strides[] = {[PER_ROW] = BY_ROW, [PER_BLOCK] = BY_ROW | BY_COLUMN};
    bool single = o->format.scales == PER_TENSOR && !p->gemm->schedule.groups;
    const Widening *w = &p->gemm->widening;
    if (o->format.type == TYPE_BF12) {
        pass_tensor(p, launch, o->scales, BY_ROW | by_batch(p, o->scales));
        pass_tensor(p, launch, TENSOR_EXCEPTIONS, 0);
    }
    if (widens_with_scales(o->format))
        for (const GroupTable *t = w->tables; t < w->tables + w->table_count; t++)
            pass_tensor(p, launch, t->tensor, BY_ROW | by_batch(p, t->tensor));
    else if (o->format.scales != UNSCALED)
        pass_tensor(p, launch, o->scales,
                    (o->format.tiled ? 0 : strides[o->format.scales]) |
                        (single ? 0 : by_batch(p, o->scales)));
}

/* The tensors of the terms before the activation, or after it. */
static void pass_terms(Planning *p, Launch *launch, bool early)
{
    FOR_TERMS(term, p->terms) {
        if (term->is_late == early || term->tensor == NO_TENSOR || term->is_scale)
            continue;
        bool is_flat = term->axis == AXIS_SCALAR || term->tensor == TENSOR_TOPK_WEIGHTS;
        unsigned strides =
            (term->axis == AXIS_ELEMENT ? BY_ROW : 0) | (is_flat ? 0 : by_batch(p, term->tensor));
        for (int i = 0; i < (term->tensor == TENSOR_BIAS ? p->gemm->parts.count : 1); i++)
            pass_tensor(p, launch, tensor_part(term->tensor, i), strides);
    }
}

static void pass_outputs(Planning *p, Launch *launch)
{
    const Gemm *g = p->gemm;
    const EpiloguePlan *ep = &g->epilogue;
    if (ep->path == STORE_TMA)
        add_output_map(p, launch, "c_map", ep->subtile);
    if (ep->path == STORE_TMA && ep->tail.width && ep->store_warps == 1)
        add_output_map(p, launch, "c_tail_map", ep->tail);
    /* Threads store the subtiles at an edge where TMA cannot stop. */
    if (ep->path == STORE_REGISTER || has_inner_edges(g) || ep->ragged_rows)
        pass_tensor(p, launch, TENSOR_C, BY_ROW | by_batch(p, TENSOR_C));
    pass_terms(p, launch, true);
    if (ep->scatters)
        pass_tensor(p, launch, TENSOR_TOPK_IDS, 0);
    pass_terms(p, launch, false);
    if (ep->scatters)
        pass_param(p, launch, "c_rows", PARAM_S32, p->contract->tensors[TENSOR_C].rows);
    if (p->config->use_alpha)
        pass_param(p, launch, "alpha", PARAM_F32, argument(p, ARG_ALPHA));
    if (g->operands[weight_side(g)].joined) {
        Formula lead =
            f_sub(p, tensor_arg(p, TENSOR_B, PART_DATA), tensor_arg(p, TENSOR_B_PART2, PART_DATA));
        pass_param(p, launch, "ups_first", PARAM_S32, f_min_int(p, f_max_int(p, lead, 0), 1));
    }
}

/* What both a GEMM and its reducing launch need to find their tiles. */
static void pass_problem(Planning *p, Launch *launch)
{
    const Gemm *g = p->gemm;
    pass_param(p, launch, "M", PARAM_S32, argument(p, ARG_M));
    pass_param(p, launch, "N", PARAM_S32, argument(p, ARG_N));
    pass_param(p, launch, "K", PARAM_S32, argument(p, ARG_K));
    pass_param(p, launch, "batches", PARAM_S32, batch_count(p, TENSOR_C));
    if (g->schedule.groups)
        pass_tensor(p, launch, TENSOR_OFFSETS, 0);
    if (g->operands[token_side(g)].gathered)
        pass_tensor(p, launch, TENSOR_ROW_INDEX, 0);
    pass_scales(p, launch, &g->operands[token_side(g)]);
    pass_scales(p, launch, &g->operands[weight_side(g)]);
    FOR_TERMS(term, p->terms)
        if (term->is_scale && term->optional)
            pass_tensor(p, launch, term->tensor, 0);
}

Formula slice_count(Planning *p, int tiles)
{
    Formula depth = f_max_int(p, argument(p, ARG_K), 1);
    return tiles ? f_cdiv_int(p, depth, tiles * k_tile_depth(p)) : ONE;
}

/* For groups this is a bound: each may end in a partial tile, but no tile is empty. */
static Formula cluster_tiles(Planning *p, int token_span)
{
    const Gemm *g = p->gemm;
    Formula m = argument(p, ARG_M);
    Formula tokens = f_cdiv_int(p, m, token_span);
    Formula weights = f_cdiv_int(p, argument(p, ARG_N), cluster_span(g, weight_side(g)));
    weights = f_mul(p, weights, slice_count(p, p->slice_tiles));
    if (g->schedule.groups)
        tokens = f_min(p, m, f_add_int(p, tokens, g->schedule.groups - 1));
    return f_mul(p, f_mul(p, tokens, weights), batch_count(p, TENSOR_C));
}

/* Elastic tiles narrow until every cluster has one, so there is work for as many as can run. */
static Formula elastic_clusters(Planning *p, Formula widest_tiles)
{
    enum { MOST_SMS = 1024 };
    const Gemm *g = p->gemm;
    Formula narrowest_tiles = cluster_tiles(p, ELASTIC_GRAIN * g->cluster.n);
    return f_min(p, narrowest_tiles, f_max_int(p, widest_tiles, MOST_SMS));
}

static void name_launch(const Planning *p, Launch *launch, const char *what)
{
    const Config *c = p->config;
    const Gemm *g = p->gemm;
    char function[48] = "", split[24] = "", weights[16] = "";
    if (widens(g))
        snprintf(weights, sizeof weights, "_%s", type_name(c->b_type));
    if (c->epilogue != EPILOGUE_NONE)
        snprintf(function, sizeof function, "_%s%s%s", config_word(FIELD_EPILOGUE, c->epilogue),
                 g->epilogue.pair_distance ? "_" : "",
                 g->epilogue.pair_distance ? config_word(FIELD_GATE_UP_LAYOUT, c->gate_up_layout)
                                           : "");
    if (g->split.ways > 1)
        snprintf(split, sizeof split, "_split%d", g->split.ways);
    snprintf(launch->entry, sizeof launch->entry,
             "sm%d_%s%s%s%s_%s%s_%s_%dx%dx%d_%dx%d%s%s_%dstages%s%s", p->target->capability,
             p->role ? p->role : config_word(FIELD_KIND, c->kind), what, c->use_bias ? "_bias" : "",
             function, type_name(c->a_type), weights, type_name(c->c_type),
             g->tile.m * g->cta_group, g->tile.n, g->tile.k, g->cluster.m, g->cluster.n,
             g->cta_group == 2 ? "_2sm" : "", split, c->num_pipeline_stages,
             g->swapped ? "_swap" : "", g->schedule.elastic ? "_elastic" : "");
}

static Launch *add_launch(Planning *p, KernelKind kind)
{
    KernelSpec *spec;
    Launch *launch = add_kernel(p, kind, &spec);
    spec->gemm = *p->gemm;
    name_launch(p, launch, kind == KERNEL_GEMM ? "" : "_reduce");
    launch->dependent = p->gemm->pdl.level != PDL_OFF;
    return launch;
}

/* Each warp sums one unit at a time, over all the slices of K. */
static void add_reducing_launch(Planning *p, Formula ctas, Formula partials)
{
    const Gemm *g = p->gemm;
    Launch *launch = add_launch(p, KERNEL_SPLIT_REDUCE);
    pass_outputs(p, launch);
    pass_problem(p, launch);
    pass_param(p, launch, "partials", PARAM_U64, partials);
    launch->threads = g->warps.epilogue * WARP;
    launch->shared_bytes = g->reserved_bytes;
    launch->clusters = f_cdiv_int(p, f_mul_int(p, ctas, split_units(g)), g->warps.epilogue);
    launch->ctas_per_sm = 4;
}

void add_gemm_launches(Planning *p)
{
    const Gemm *g = p->gemm;
    bool through_workspace = g->split.reduction == IN_WORKSPACE;
    Formula tiles = cluster_tiles(p, cluster_span(g, token_side(g)));
    if (g->schedule.elastic && !g->schedule.groups)
        tiles = elastic_clusters(p, tiles);

    p->plan->ptx_version = MAX(p->plan->ptx_version, g->op->ptx_version);
    if (g->widening.converts_fp8 && p->target->capability < 90)
        p->plan->ptx_version = MAX(p->plan->ptx_version, SM89_FP8_CONVERSION_PTX);
    if (g->split.reduction == IN_CLUSTER)
        p->plan->ptx_version = MAX(p->plan->ptx_version, CLUSTER_SPLIT_PTX);

    Launch *repacking = add_repacking_launch(p);
    if (repacking)
        name_launch(p, repacking, "_repack");
    Launch *launch = add_launch(p, KERNEL_GEMM);
    pass_operands(p, launch);
    if (!through_workspace)
        pass_outputs(p, launch);
    pass_problem(p, launch);
    if (p->family->parameters)
        p->family->parameters(p, launch);
    launch->threads = g->warps.count * WARP;
    int padded = (g->pipeline.least_shared_bytes - g->reserved_bytes) / 1024 * 1024;
    launch->shared_bytes = MAX(pipeline_bytes(g), padded) + g->reserved_bytes;
    launch->cluster = g->cluster;
    launch->resident_ctas = g->ctas_per_sm;
    launch->clusters = f_mul_int(p, tiles, through_workspace ? g->split.ways : 1);
    launch->ctas_per_sm = g->schedule.kind == PERSISTENT ? g->ctas_per_sm : 0;

    if (through_workspace) {
        Formula ctas = f_mul_int(p, tiles, cluster_size(g));
        int bytes_each = g->split.ways * split_units(g) * split_unit_bytes(g);
        Formula partials = contract_reserve(p->contract, f_mul_int(p, ctas, bytes_each));
        pass_param(p, launch, "partials", PARAM_U64, partials);
        add_reducing_launch(p, ctas, partials);
    }
}
