/* A chunk is eight neighbours in a row, packed in registers as they are in memory. */
#pragma once

#include "emit/ptx/convert.h"
#include "emit/ptx/entry.h"
#include "src/plan/spec/workers.h"

typedef struct {
    RowAccess format;
    Val data, length;
    bool ragged; /* it may end within a chunk */
} Row;

/* One row of a tensor. A caller may later set `length` to an expression that is this or 0. */
#define ROW(e, name, tensor, format, index, length) \
    Row name = row_open(e, #name, tensor, format, V(index), length)
Row row_open(Emit *e, const char *name, View tensor, RowAccess format, Val index, Val length);

static inline int chunk_words(DataType type)
{
    return CHUNK_VALUES * type_bits(type) / 32;
}

/* The `i`th of a run of chunks. */
static inline Val chunk_at(Val words, DataType type, int i)
{
    return slice(words, i * chunk_words(type), chunk_words(type));
}

/* What lies past the row's end loads as zero, and is not stored. */
void load_chunk(Emit *e, Val words, const Row *row, Val column);
void store_chunk(Emit *e, Val words, const Row *row, Val column);

/* So many threads bring a row as far as L2. */
void prefetch_row(Emit *e, View tensor, Val index, Val length, Val thread, int threads);

/* For bf16, f16 and f32. */
Val chunk_value(Emit *e, DataType type, Val words, int i);

/* Rounds eight F32 values to nearest. Types of 8 bits and fewer saturate. */
void pack_chunk(Emit *e, Val words, DataType type, const Val values[CHUNK_VALUES]);
void store_values(Emit *e, const Val values[CHUNK_VALUES], const Row *row, Val column);
