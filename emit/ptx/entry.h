/* A kernel's signature and parameters, printed from its launch contract. */
#pragma once

#include "emit/ptx/sync.h"
#include "src/plan/spec/contract.h"

typedef struct {
    const Launch *launch;
    Val values[MAX_PARAMS];
} Entry;

/* A tensor in global memory. A stride that the kernel is not passed is 0, or 1 for columns. */
typedef struct {
    DataType type;
    Val data, batch_stride, row_stride, column_stride;
} View;

void entry_open(Emit *e, Entry *entry, const Contract *contract, const Launch *launch);
void entry_close(Emit *e);

/* A register, or a constant if it is baked. A tensor map gives its generic address. */
Val param(Emit *e, const Entry *entry, const char *name);
Val tensor_param(Emit *e, const Entry *entry, Tensor tensor, const char *suffix);
View view(const Entry *entry, Tensor tensor, DataType type);

#define address_of(view, batch, row, column) view_address(view, V(batch), V(row), V(column))
Val view_address(View view, Val batch, Val row, Val column);
