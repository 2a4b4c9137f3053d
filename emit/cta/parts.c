#include "emit/cta/parts.h"

Val of_part(const Parts *parts, Val row, const Val values[MAX_B_PARTS])
{
    Val value = values[0];
    for (int i = 1; i < parts->count; i++)
        value = choose(lt(row, parts->begin[i]), value, values[i]);
    return value;
}

Val address_in_parts(const Kernel *k, Tensor tensor, DataType type, Val batch, Val row)
{
    const Parts *parts = &k->g->parts;
    Val addresses[MAX_B_PARTS] = {0};
    for (int i = 0; i < parts->count; i++) {
        View part = view(k->entry, tensor_part(tensor, i), type);
        Val own = sub(row, parts->begin[i]);
        addresses[i] =
            tensor == TENSOR_B ? address_of(part, batch, own, 0) : address_of(part, batch, 0, own);
    }
    return of_part(parts, row, addresses);
}
