#include "src/plan/spec/contract.h"

#include <limits.h>
#include <string.h>

void contract_evaluate(const Contract *c, const int64_t args[ARG_COUNT], int64_t values[MAX_TERMS])
{
    for (int i = 0; i < c->node_count; i++) {
        TermNode node = c->nodes[i];
        values[i] = node.op == TERM_CONSTANT ? node.left
                    : node.op == TERM_ARG
                        ? args[node.left]
                        : term_apply(node.op, values[node.left], values[node.right]);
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

static Term intern(Contract *c, TermNode node)
{
    for (Term term = 0; term < c->node_count; term++)
        if (!memcmp(&c->nodes[term], &node, sizeof node))
            return term;
    Term term = append(c, &c->node_count, MAX_TERMS);
    c->nodes[term] = node;
    return term;
}

Term term_constant(Contract *c, int value)
{
    return intern(c, (TermNode){TERM_CONSTANT, value, 0});
}

Term term_arg(Contract *c, Arg arg)
{
    return intern(c, (TermNode){TERM_ARG, (int)arg, 0});
}

bool term_is_constant(const Contract *c, Term term, int *value)
{
    *value = c->nodes[term].left;
    return c->nodes[term].op == TERM_CONSTANT;
}

Term term_op(Contract *c, TermOp op, Term left, Term right)
{
    int a, b;
    bool left_known = term_is_constant(c, left, &a), right_known = term_is_constant(c, right, &b);
    if (left_known && right_known && term_apply(op, a, b) <= INT_MAX)
        return term_constant(c, (int)term_apply(op, a, b));
    if (left_known && !right_known && op != TERM_CEIL_DIV && op != TERM_SUB)
        return term_op(c, op, right, left);
    if (right_known && b == 0 && op == TERM_MUL)
        return right;
    if (right_known && (op <= TERM_SUB ? b == 0 : b == 1 && op <= TERM_CEIL_DIV))
        return left;
    return intern(c, (TermNode){op, left, right});
}

Launch *contract_add_launch(Contract *c)
{
    Launch *launch = &c->launches[append(c, &c->launch_count, MAX_LAUNCHES)];
    launch->cluster = (Shape){1, 1, 1};
    launch->resident_ctas = 1;
    return launch;
}

void contract_add_param(Contract *c, Launch *launch, const char *name, ParamType type, Term value)
{
    int constant;
    Param *param = &launch->params[append(c, &launch->param_count, MAX_PARAMS)];
    c->overflowed |= !memccpy(param->name, name, '\0', sizeof param->name - 1);
    param->type = type;
    param->value = value;
    param->baked = type != PARAM_TENSOR_MAP && term_is_constant(c, value, &constant);
}

void contract_add_map(Contract *c, Launch *launch, const char *name, const TensorMap *map)
{
    int index = append(c, &launch->map_count, MAX_MAPS);
    launch->maps[index] = *map;
    contract_add_param(c, launch, name, PARAM_TENSOR_MAP, index);
}

Term contract_reserve(Contract *c, Term bytes)
{
    Term alignment = term_constant(c, 256);
    Term address = term_op(c, TERM_ADD, term_arg(c, ARG_WORKSPACE), c->workspace_bytes);
    Term rounded = term_op(c, TERM_MUL, term_op(c, TERM_CEIL_DIV, bytes, alignment), alignment);
    c->workspace_bytes = term_op(c, TERM_ADD, c->workspace_bytes, rounded);
    return address;
}
