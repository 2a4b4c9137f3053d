#include "src/plan/spec/contract.h"

#include <limits.h>
#include <string.h>

void contract_evaluate(const Contract *c, const int64_t args[ARG_COUNT],
                       int64_t values[MAX_FORMULAS])
{
    for (int i = 0; i < c->node_count; i++) {
        FormulaNode node = c->nodes[i];
        values[i] = node.op == F_CONSTANT ? node.left
                    : node.op == F_ARG
                        ? args[node.left]
                        : formula_fold(node.op, values[node.left], values[node.right]);
    }
}

void contract_init(Contract *c)
{
    memset(c, 0, sizeof *c);
    c->nodes[ONE].left = 1;
    c->node_count = 2;
    c->n = c->k = c->max_sms = AUTO;
    c->n_multiple = c->k_multiple = 1;
}

/* The next free index of a table, or its last once it is full. */
static int append(Contract *c, int *count, int capacity)
{
    c->overflowed |= *count == capacity;
    *count += *count < capacity;
    return *count - 1;
}

static Formula intern(Contract *c, FormulaNode node)
{
    for (Formula f = 0; f < c->node_count; f++)
        if (!memcmp(&c->nodes[f], &node, sizeof node))
            return f;
    Formula f = append(c, &c->node_count, MAX_FORMULAS);
    c->nodes[f] = node;
    return f;
}

Formula formula_constant(Contract *c, int value)
{
    return intern(c, (FormulaNode){F_CONSTANT, value, 0});
}

Formula formula_arg(Contract *c, Arg arg)
{
    return intern(c, (FormulaNode){F_ARG, (int)arg, 0});
}

bool is_constant_formula(const Contract *c, Formula f, int *value)
{
    *value = c->nodes[f].left;
    return c->nodes[f].op == F_CONSTANT;
}

Formula formula_op(Contract *c, FormulaOp op, Formula left, Formula right)
{
    int a, b;
    bool left_known = is_constant_formula(c, left, &a),
         right_known = is_constant_formula(c, right, &b);
    if (left_known && right_known && formula_fold(op, a, b) <= INT_MAX)
        return formula_constant(c, (int)formula_fold(op, a, b));
    if (left_known && !right_known && op != F_CDIV && op != F_SUB)
        return formula_op(c, op, right, left);
    if (right_known && b == 0 && op == F_MUL)
        return right;
    if (right_known && (op <= F_SUB ? b == 0 : b == 1 && op <= F_CDIV))
        return left;
    return intern(c, (FormulaNode){op, left, right});
}

Launch *contract_add_launch(Contract *c)
{
    Launch *launch = &c->launches[append(c, &c->launch_count, MAX_LAUNCHES)];
    launch->cluster = (Shape){1, 1, 1};
    launch->resident_ctas = 1;
    return launch;
}

void contract_add_param(Contract *c, Launch *launch, const char *name, ParamType type,
                        Formula value)
{
    int constant;
    Param *param = &launch->params[append(c, &launch->param_count, MAX_PARAMS)];
    c->overflowed |= !memccpy(param->name, name, '\0', sizeof param->name - 1);
    param->type = type;
    param->value = value;
    param->baked = type != PARAM_TENSOR_MAP && is_constant_formula(c, value, &constant);
}

void contract_add_map(Contract *c, Launch *launch, const char *name, const TensorMap *map)
{
    int index = append(c, &launch->map_count, MAX_MAPS);
    launch->maps[index] = *map;
    contract_add_param(c, launch, name, PARAM_TENSOR_MAP, index);
}

Formula contract_reserve(Contract *c, Formula bytes)
{
    Formula alignment = formula_constant(c, 256);
    Formula address = formula_op(c, F_ADD, formula_arg(c, ARG_WORKSPACE), c->workspace_bytes);
    Formula rounded = formula_op(c, F_MUL, formula_op(c, F_CDIV, bytes, alignment), alignment);
    c->workspace_bytes = formula_op(c, F_ADD, c->workspace_bytes, rounded);
    return address;
}
