#include "src/runtime/formulas.h"

static Stage stage_of_arg(Arg arg)
{
    if (arg < ARG_TENSORS)
        return arg == ARG_WORKSPACE ? STAGE_ADDRESSES : STAGE_SIZES;
    return (arg - ARG_TENSORS) % PART_COUNT == PART_DATA ? STAGE_ADDRESSES : STAGE_STRIDES;
}

static bool shape_reads_address(const Launch *launch, const Stage *stages)
{
    Stage last = stages[launch->clusters];
    for (const TensorMap *map = launch->maps; map < launch->maps + launch->map_count; map++)
        for (int i = 0; i < map->rank; i++)
            last = MAX(last, MAX(stages[map->dims[i]],
                                 stages[i == map->spanning_side ? 0 : map->strides[i]]));
    return last == STAGE_ADDRESSES;
}

static void list_operations(const Contract *contract, const Stage *stages, Formulas *formulas)
{
    int count = 0;
    for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
        for (Formula f = 0; f < contract->node_count; f++) {
            FormulaNode node = contract->nodes[f];
            if (node.op > F_ARG && stages[f] == stage)
                formulas->operations[count++] = (Operation){node.op, f, node.left, node.right};
        }
        formulas->starts[stage + 1] = count;
    }
}

Status formulas_sort(const Contract *contract, Formulas *formulas, Error *err)
{
    Stage stages[MAX_FORMULAS] = {STAGE_SIZES};
    memset(formulas, 0, sizeof *formulas);
    for (Tensor t = 0; t < TENSOR_COUNT; t++)
        formulas->tensors |= (unsigned)contract->tensors[t].used << t;
    for (Arg arg = 0; arg < ARG_COUNT; arg++)
        formulas->formula_of[arg] = UNREAD_FORMULA;
    for (Formula f = 0; f < contract->node_count; f++) {
        FormulaNode node = contract->nodes[f];
        if (node.op == F_CONSTANT) {
            formulas->constants[f] = node.left;
        } else if (node.op == F_ARG) {
            formulas->formula_of[node.left] = f;
            stages[f] = stage_of_arg(node.left);
        } else {
            stages[f] = MAX(stages[node.left], stages[node.right]);
        }
    }
    list_operations(contract, stages, formulas);
    for (int i = 0; i < contract->launch_count; i++)
        if (shape_reads_address(&contract->launches[i], stages))
            return fail(err, SM100EMIT_EINTERNAL, "a launch's shape depends on an address");
    return SM100EMIT_OK;
}
