/* The bottom of the writer: memory, failure, and lines of text. */
#include "emit/writer.h"

#include <stdlib.h>

#include "src/base/math.h"

enum { CHUNK_BYTES = 32 * 1024 };

struct Chunk {
    Chunk *previous;
    _Alignas(Val) char bytes[CHUNK_BYTES];
};

void writer_init(Emit *e, Text *out)
{
    *e = (Emit){.out = out, .chunk_used = CHUNK_BYTES};
}

Status writer_finish(Emit *e, Error *err)
{
    for (Chunk *chunk = e->chunks, *previous; chunk; chunk = previous) {
        previous = chunk->previous;
        free(chunk);
    }
    if (e->status == SM100EMIT_ENOMEM || e->out->failed)
        return fail(err, SM100EMIT_ENOMEM, "out of memory while writing PTX");
    return e->status ? fail(err, e->status, "the PTX writer failed: %s", e->failure) : SM100EMIT_OK;
}

void writer_fail(Emit *e, const char *cause)
{
    if (!e->status) {
        e->status = SM100EMIT_EINTERNAL;
        e->failure = cause;
    }
}

void *writer_allocate(Emit *e, size_t bytes)
{
    bytes = ROUND_UP(bytes, _Alignof(Val));
    if (e->chunk_used + bytes > CHUNK_BYTES) {
        Chunk *chunk = e->status ? NULL : malloc(sizeof *chunk);
        if (!chunk) {
            e->status = e->status ? e->status : SM100EMIT_ENOMEM;
            return NULL;
        }
        chunk->previous = e->chunks;
        e->chunks = chunk;
        e->chunk_used = 0;
    }
    e->chunk_used += bytes;
    return e->chunks->bytes + e->chunk_used - bytes;
}

static void print_hex(Text *out, const char *prefix, uint64_t bits, int digits)
{
    text_add(out, prefix);
    while (digits--)
        text_append(out, &"0123456789ABCDEF"[bits >> 4 * digits & 15], 1);
}

static void print_constant(Text *out, Val v)
{
    if (v.type == F32)
        print_hex(out, "0f", (uint64_t)v.k, 8);
    else if (v.k >= 1 << 24) /* a size is never this large: it is a bit pattern */
        print_hex(out, "0x", (uint64_t)v.k, v.k >> 32 ? 16 : 8);
    else
        text_int(out, v.k);
}

static void print_register(Text *out, Val v, int index)
{
    text_add(out, v.node->text);
    if (v.index >= 0)
        text_int(out, v.index + index);
    if (v.k) {
        text_add(out, "+");
        text_int(out, v.k);
    }
}

static void print_value(Text *out, Val v)
{
    if (v.kind == VAL_TEXT) {
        text_add(out, v.text);
    } else if (v.kind == VAL_CONSTANT) {
        print_constant(out, v);
    } else {
        for (int i = 0; i < MAX(v.count, 1); i++) {
            if (i)
                text_add(out, ", ");
            if (v.kind == VAL_LIST)
                print_value(out, v.items[i]);
            else
                print_register(out, v, i);
        }
    }
}

void writer_print(Emit *e, Val guard, int count, const Val *text_and_operands)
{
    static const char spaces[2 * MAX_DEPTH] = "                                                "
                                              "               ";
    if (writer_is_silent(e))
        return;
    text_append(e->out, spaces, 2 * (size_t)e->indent);
    if (!is_constant(guard)) {
        text_add(e->out, "@");
        print_value(e->out, guard);
        text_add(e->out, " ");
    }
    const char *text = text_and_operands[0].text;
    int holes = 0;
    for (const char *hole; (hole = strchr(text, '$')) && ++holes < count; text = hole + 1) {
        text_append(e->out, text, (size_t)(hole - text));
        print_value(e->out, text_and_operands[holes]);
    }
    if (holes != count - 1)
        writer_fail(e, text_and_operands[0].text);
    text_add(e->out, text);
    text_add(e->out, "\n");
}
