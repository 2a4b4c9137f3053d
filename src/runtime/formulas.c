#include "src/runtime/formulas.h"

static void add_operations(const Contract *contract, const bool *reads_tensor, bool wanted,
                           Formulas *formulas)
{
    for (Term term = 0; term < contract->node_count; term++) {
        TermNode node = contract->nodes[term];
        if (node.op > TERM_ARG && reads_tensor[term] == wanted)
            formulas->operations[formulas->count++] =
                (Operation){node.op, term, node.left, node.right};
    }
}

void formulas_sort(const Contract *contract, Formulas *formulas)
{
    bool reads_tensor[MAX_TERMS] = {false};
    memset(formulas, 0, sizeof *formulas);
    for (Arg arg = 0; arg < ARG_COUNT; arg++)
        formulas->term_of[arg] = UNREAD_TERM;
    for (Term term = 0; term < contract->node_count; term++) {
        TermNode node = contract->nodes[term];
        if (node.op == TERM_CONSTANT) {
            formulas->constants[term] = node.left;
        } else if (node.op == TERM_ARG) {
            formulas->term_of[node.left] = term;
            reads_tensor[term] = node.left >= ARG_TENSORS;
        } else {
            reads_tensor[term] = reads_tensor[node.left] || reads_tensor[node.right];
        }
    }
    add_operations(contract, reads_tensor, false, formulas);
    formulas->scalar_count = formulas->count;
    add_operations(contract, reads_tensor, true, formulas);
    for (Tensor t = 0; t < TENSOR_COUNT; t++)
        formulas->tensors |= (unsigned)contract->tensors[t].used << t;
}

void formulas_apply(const Formulas *formulas, int first, int end, int64_t *values)
{
    for (const Operation *it = formulas->operations + first; it < formulas->operations + end; it++)
        values[it->result] = term_apply(it->op, values[it->left], values[it->right]);
}
