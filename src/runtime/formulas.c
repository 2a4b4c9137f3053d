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
        for (Term term = 0; term < contract->node_count; term++) {
            TermNode node = contract->nodes[term];
            if (node.op > TERM_ARG && stages[term] == stage)
                formulas->operations[count++] = (Operation){node.op, term, node.left, node.right};
        }
        formulas->starts[stage + 1] = count;
    }
}

Status formulas_sort(const Contract *contract, Formulas *formulas, Error *err)
{
    Stage stages[MAX_TERMS] = {STAGE_SIZES};
    memset(formulas, 0, sizeof *formulas);
    for (Tensor t = 0; t < TENSOR_COUNT; t++)
        formulas->tensors |= (unsigned)contract->tensors[t].used << t;
    for (Arg arg = 0; arg < ARG_COUNT; arg++)
        formulas->term_of[arg] = UNREAD_TERM;
    for (Term term = 0; term < contract->node_count; term++) {
        TermNode node = contract->nodes[term];
        if (node.op == TERM_CONSTANT) {
            formulas->constants[term] = node.left;
        } else if (node.op == TERM_ARG) {
            formulas->term_of[node.left] = term;
            stages[term] = stage_of_arg(node.left);
        } else {
            stages[term] = MAX(stages[node.left], stages[node.right]);
        }
    }
    list_operations(contract, stages, formulas);
    for (int i = 0; i < contract->launch_count; i++)
        if (shape_reads_address(&contract->launches[i], stages))
            return fail(err, SM100EMIT_EINTERNAL, "a launch's shape depends on an address");
    return SM100EMIT_OK;
}
