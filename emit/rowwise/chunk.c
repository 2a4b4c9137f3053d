#include "emit/rowwise/chunk.h"

enum { WORD_BYTES = 4, LINE_BYTES = 128 };

Row row_open(Emit *e, const char *name, View tensor, RowAccess format, Val index, Val length)
{
    Val data = ptx_let(e, name, address_of(tensor, 0, index, 0));
    return (Row){format, data, length, !is_constant(length) || length.k % CHUNK_VALUES};
}

/* Moves `bytes` bytes that lie `offset` into the chunk. */
typedef void Move(Emit *e, Val words, Val address, int offset, int bytes);

static Val words_from(Val words, int offset, int bytes)
{
    return slice(words, offset / WORD_BYTES, MAX(bytes / WORD_BYTES, 1));
}

static void load_piece(Emit *e, Val words, Val address, int offset, int bytes)
{
    Val target = words_from(words, offset, bytes), source = add(address, offset);
    if (bytes > WORD_BYTES)
        op(e, "ld.global.v$.b32 {$}, [$];", target.count, target, source);
    else if (offset % WORD_BYTES == 0)
        op(e, "ld.global.u$ $, [$];", 8 * bytes, target, source);
    else
        SCOPE(e) {
            REG(e, high, S32);
            op(e, "ld.global.u16 $, [$];", high, source);
            op(e, "prmt.b32 $, $, $, 0x5410;", target, target, high);
        }
}

static void store_piece(Emit *e, Val words, Val address, int offset, int bytes)
{
    Val source = words_from(words, offset, bytes), target = add(address, offset);
    if (bytes > WORD_BYTES)
        op(e, "st.global.v$.b32 [$], {$};", source.count, target, source);
    else
        op(e, "st.global.b$ [$], $;", 8 * bytes, target,
           shr(at(source, 0), offset % WORD_BYTES * 8));
}

static void move_chunk(Emit *e, Move *move, Val words, const Row *row, Val column)
{
    int bits = type_bits(row->format.type), bytes = CHUNK_VALUES * bits / 8;
    int widest = MIN(row->format.alignment, bytes), narrowest = MAX(bits / 8, 1);
    View elements = {row->format.type, row->data, .column_stride = V(1)};
    SCOPE(e) {
        LET(e, address, address_of(elements, 0, 0, column));
        LET(e, left, sub(row->length, column));
        WHEN(e, ge(left, CHUNK_VALUES))
            for (int offset = 0; offset < bytes; offset += widest)
                move(e, words, address, offset, widest);
        IF(e, both(V(row->ragged), both(gt(left, 0), lt(left, CHUNK_VALUES))))
            for (int offset = 0; offset < bytes - narrowest; offset += narrowest)
                WHEN(e, gt(left, offset * 8 / bits))
                    move(e, words, address, offset, narrowest);
    }
}

void load_chunk(Emit *e, Val words, const Row *row, Val column)
{
    for (int i = 0; i < words.count; i++)
        set(e, at(words, i), 0);
    move_chunk(e, load_piece, words, row, column);
}

void store_chunk(Emit *e, Val words, const Row *row, Val column)
{
    move_chunk(e, store_piece, words, row, column);
}

void prefetch_row(Emit *e, View tensor, Val index, Val length, Val thread, int threads)
{
    int per_line = LINE_BYTES * 8 / type_bits(tensor.type);
    FOR(e, column, mul(thread, per_line), length, threads * per_line)
        op(e, "prefetch.global.L2 [$];", address_of(tensor, 0, index, column));
}

Val chunk_value(Emit *e, DataType type, Val words, int i)
{
    if (type == TYPE_F32)
        return expr(e, F32, "mov.b32 $, $;", at(words, i));
    return unpack(e, type, at(words, i / 2), i % 2);
}

static void pack_fp4(Emit *e, Val word, const Val *values)
{
    SCOPE(e) {
        op(e, ".reg .b8 %pair<4>;");
        for (int i = 0; i < CHUNK_VALUES; i += 2)
            op(e, "cvt.rn.satfinite.e2m1x2.f32 %pair$, $, $;", i / 2, values[i + 1], values[i]);
        op(e, "mov.b32 $, {%pair0, %pair1, %pair2, %pair3};", word);
    }
}

void pack_chunk(Emit *e, Val words, DataType type, const Val values[CHUNK_VALUES])
{
    for (int i = 0; i < words.count; i++) {
        const Val *v = &values[i * CHUNK_VALUES / words.count];
        if (type == TYPE_F32)
            op(e, "mov.b32 $, $;", at(words, i), v[0]);
        else if (type == TYPE_E2M1)
            pack_fp4(e, at(words, i), v);
        else if (type_bits(type) == 16)
            set(e, at(words, i), pack(e, type, v[0], v[1]));
        else
            op(e, "mov.b32 $, {$, $};", at(words, i), pack_fp8(e, type, v[0], v[1]),
               pack_fp8(e, type, v[2], v[3]));
    }
}

void store_values(Emit *e, const Val values[CHUNK_VALUES], const Row *row, Val column)
{
    SCOPE(e) {
        REGS(e, out, S32, chunk_words(row->format.type));
        pack_chunk(e, out, row->format.type, values);
        store_chunk(e, out, row, column);
    }
}
