/* Moving numbers between memory's types and fp32. */
#pragma once

#include "emit/ptx/block.h"
#include "src/config/types.h"

/* The low or high half of a word of two bf16 or f16 values. */
Val unpack(Emit *e, DataType type, Val word, int half);
Val pack(Emit *e, DataType type, Val low, Val high);
Val half_of(Emit *e, Val word, int half);

/* Loads `count` halves of a word, from half `first` on; the low one first. Zero unless `inside`. */
void load_halves(Emit *e, Val word, int first, int count, Val address, Val inside);

/*
 * Loads one value, or a run of two neighbours, from global memory into F32 registers. They are
 * zero unless `inside`.
 */
void load_floats(Emit *e, Val floats, DataType type, Val address, Val inside);

/* One fp32 value; if it is optional, 1 for the address 0. */
Val load_factor(Emit *e, const char *name, Val address, bool optional);
Val load_integer(Emit *e, DataType type, Val address);

/* A piece, from a run of registers that each hold one of its grains. */
Val join_grains(Val grains);

Val pack_fp8(Emit *e, DataType type, Val low, Val high);
