#include "src/plan/spec/contract_write.h"

static const char *const param_types[] = {"s32", "u64", "f32", "tensor_map"};

const char *tensor_name(Tensor tensor)
{
#define TENSOR_NAME(name, member) #member,
    static const char *const names[] = {TENSORS(TENSOR_NAME)};
    return names[tensor];
}

const char *part_suffix(Part part)
{
    static const char *const suffixes[] = {"", "_row_stride", "_column_stride", "_batch_stride"};
    return suffixes[part];
}

static void write_arg(int arg, Text *out)
{
    static const char *const scalars[ARG_TENSORS] = {
        "M", "N", "K", "batch", "global_experts", "alpha", "eps", "workspace"};
    if (arg < ARG_TENSORS) {
        text_add(out, scalars[arg]);
        return;
    }
    text_add(out, tensor_name((arg - ARG_TENSORS) / PART_COUNT));
    text_add(out, part_suffix((arg - ARG_TENSORS) % PART_COUNT));
}

static void write_formula(const Contract *c, Formula f, bool is_factor, Text *out)
{
    static const char *const opening[] = {[F_CDIV] = "cdiv(", [F_MIN] = "min(", [F_MAX] = "max("};
    FormulaNode node = c->nodes[f];
    if (node.op == F_CONSTANT) {
        text_int(out, node.left);
    } else if (node.op == F_ARG) {
        write_arg(node.left, out);
    } else {
        bool is_call = node.op >= F_CDIV, is_product = node.op == F_MUL;
        bool enclosed = is_call || (is_factor && !is_product);
        text_add(out, is_call ? opening[node.op] : enclosed ? "(" : "");
        write_formula(c, node.left, is_product, out);
        text_add(out, is_call ? ", " : is_product ? " * " : node.op == F_SUB ? " - " : " + ");
        write_formula(c, node.right, is_product || node.op == F_SUB, out);
        text_add(out, enclosed ? ")" : "");
    }
}

/* Writes `before`, then the formulas between `quote`s and with commas between them. */
static void write_list(const Contract *c, const char *before, const Formula *list, int count,
                       const char *quote, Text *out)
{
    text_add(out, before);
    for (int i = 0; i < count; i++) {
        text_add(out, i ? ", " : "");
        text_add(out, quote);
        write_formula(c, list[i], false, out);
        text_add(out, quote);
    }
}

static const char *map_type(const TensorMap *map)
{
    return type_bits(map->type) <= 8 ? "u8" : type_name(map->type);
}

static const char *json_bool(bool value)
{
    return value ? "true" : "false";
}

static void json_tensors(const Contract *c, Text *out)
{
    const char *separator = "";
    text_add(out, "  \"tensors\": [");
    for (Tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        const TensorSpec *t = &c->tensors[tensor];
        if (!t->used)
            continue;
        text_printf(out, "%s\n    {\"name\": \"%s\", \"type\": \"%s\", ", separator,
                    tensor_name(tensor), type_name(t->type));
        write_list(c, "\"shape\": [", (Formula[]){t->batches, t->rows, t->columns}, 3, "\"", out);
        text_printf(out, "], \"alignment\": %d, \"written\": %s, \"optional\": %s}", t->alignment,
                    json_bool(t->written), json_bool(t->optional));
        separator = ",";
    }
    text_add(out, "\n  ],\n");
}

static void json_params(const Contract *c, const Launch *launch, Text *out)
{
    const char *separator = "";
    text_add(out, "      \"parameters\": [");
    for (const Param *p = launch->params; p < launch->params + launch->param_count; p++) {
        if (p->baked)
            continue;
        text_printf(out, "%s\n        {\"name\": \"%s\", \"type\": \"%s\"", separator, p->name,
                    param_types[p->type]);
        if (p->type != PARAM_TENSOR_MAP)
            write_list(c, ", \"value\": ", &p->value, 1, "\"", out);
        text_add(out, "}");
        separator = ",";
    }
    text_add(out, "\n      ],\n");
}

static void json_maps(const Contract *c, const Launch *launch, Text *out)
{
    text_add(out, "      \"tensor_maps\": [");
    for (const Param *p = launch->params; p < launch->params + launch->param_count; p++) {
        if (p->type != PARAM_TENSOR_MAP)
            continue;
        const TensorMap *map = &launch->maps[p->value];
        text_printf(out, "%s\n        {\"name\": \"%s\", \"type\": \"%s\"", p->value ? "," : "",
                    p->name, map_type(map));
        write_list(c, ", \"address\": ", &map->address, 1, "\"", out);
        write_list(c, ",\n         \"dims\": [", map->dims, map->rank, "\"", out);
        write_list(c, "],\n         \"strides\": [", map->strides + 1, map->rank - 1, "\"", out);
        write_list(c, "],\n         \"box\": [", map->box, map->rank, "\"", out);
        text_printf(out, "], \"swizzle\": %d, \"l2_promotion\": %d}", map->swizzle,
                    map->l2_promotion);
    }
    text_add(out, "\n      ],\n");
}

static void json_launch(const Contract *c, const Launch *launch, Text *out)
{
    Shape cluster = launch->cluster;
    text_printf(out, "    {\n      \"entry\": \"%s\",\n", launch->entry);
    json_params(c, launch, out);
    json_maps(c, launch, out);
    text_printf(out, "      \"block\": [%d, 1, 1],\n      \"cluster\": [%d, %d, %d],\n",
                launch->threads, cluster.m, cluster.n, cluster.k);
    write_list(c, "      \"clusters\": ", &launch->clusters, 1, "\"", out);
    text_printf(out, ",\n      \"grid\": [\"clusters * %d\", \"%d\", \"%d\"],\n", cluster.m,
                cluster.n, cluster.k);
    text_printf(out, "      \"persistent\": %s,\n      \"ctas_per_sm\": %d,\n",
                json_bool(launch->ctas_per_sm), launch->ctas_per_sm);
    text_printf(out, "      \"shared_bytes\": %d,\n      \"dependent\": %s\n    }",
                launch->shared_bytes, json_bool(launch->dependent));
}

void contract_write_json(const Contract *c, Text *out)
{
    text_printf(out, "  \"n_multiple\": %d,\n  \"k_multiple\": %d,\n", c->n_multiple,
                c->k_multiple);
    json_tensors(c, out);
    write_list(c, "  \"workspace_bytes\": ", &c->workspace_bytes, 1, "\"", out);
    text_add(out, ",\n  \"launches\": [\n");
    for (int i = 0; i < c->launch_count; i++) {
        json_launch(c, &c->launches[i], out);
        text_add(out, i + 1 < c->launch_count ? ",\n" : "\n");
    }
    text_add(out, "  ]\n");
}

static void comment_param(const Contract *c, const Launch *launch, const Param *p, Text *out)
{
    text_printf(out, "//   %-23s ", p->name);
    if (p->type != PARAM_TENSOR_MAP) {
        write_list(c, "= ", &p->value, 1, "", out);
        text_add(out, "\n");
        return;
    }
    const TensorMap *map = &launch->maps[p->value];
    text_printf(out, "%s map, swizzle %d, L2 promotion %d", map_type(map), map->swizzle,
                map->l2_promotion);
    write_list(c, ", box [", map->box, map->rank, "", out);
    write_list(c, "], at ", &map->address, 1, "", out);
    write_list(c, "\n//       dims    ", map->dims, map->rank, "", out);
    write_list(c, "\n//       strides ", map->strides + 1, map->rank - 1, "", out);
    text_add(out, "\n");
}

static void comment_launch(const Contract *c, const Launch *launch, Text *out)
{
    Shape cluster = launch->cluster;
    text_printf(out, "//\n// Launch %s\n//   with %d threads and %d bytes of shared memory%s,\n",
                launch->entry, launch->threads, launch->shared_bytes,
                launch->dependent ? ", as a dependent launch" : "");
    text_printf(out, "//   on a grid of (%d * clusters, %d, %d), where clusters = ", cluster.m,
                cluster.n, cluster.k);
    write_formula(c, launch->clusters, false, out);
    if (launch->ctas_per_sm)
        text_printf(out, "\n//   or fewer: it is persistent, and best at %d CTA%s an SM",
                    launch->ctas_per_sm, launch->ctas_per_sm > 1 ? "s" : "");
    text_add(out, ".\n");
    for (const Param *p = launch->params; p < launch->params + launch->param_count; p++)
        if (!p->baked)
            comment_param(c, launch, p, out);
}

void contract_write_comment(const Contract *c, Text *out)
{
    text_add(out, "// Tensors, as [batches, rows, columns]; strides count elements:\n");
    for (Tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        const TensorSpec *t = &c->tensors[tensor];
        if (!t->used)
            continue;
        text_printf(out, "//   %-23s %s ", tensor_name(tensor), type_name(t->type));
        write_list(c, "[", (Formula[]){t->batches, t->rows, t->columns}, 3, "", out);
        text_printf(out, "], aligned to %d bytes\n", t->alignment);
    }
    if (c->n_multiple > 1 || c->k_multiple > 1)
        text_printf(out, "// N is a multiple of %d, and K of %d.\n", c->n_multiple, c->k_multiple);
    if (c->workspace_bytes) {
        write_list(c, "// The workspace has ", &c->workspace_bytes, 1, "", out);
        text_add(out, " bytes.\n");
    }
    for (int i = 0; i < c->launch_count; i++)
        comment_launch(c, &c->launches[i], out);
}
