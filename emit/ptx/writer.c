/* The bottom of the writer: memory, failure, and lines of text. */
#include "emit/ptx/writer.h"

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

/* Lines are built in place, since there are thousands of pieces to a kernel. */
static char *put_text(char *end, const char *text)
{
    while (*text)
        *end++ = *text++;
    return end;
}

static char *put_hex(char *end, const char *prefix, uint64_t bits, int digits)
{
    end = put_text(end, prefix);
    while (digits--)
        *end++ = "0123456789ABCDEF"[bits >> 4 * digits & 15];
    return end;
}

static char *put_constant(char *end, const Val *v)
{
    if (v->type == F32)
        return put_hex(end, "0f", (uint64_t)v->k, 8);
    if (v->k >= 1 << 24) /* a size is never this large: it is a bit pattern */
        return put_hex(end, "0x", (uint64_t)v->k, v->k >> 32 ? 16 : 8);
    return put_decimal(end, v->k);
}

static char *put_register(char *end, const Val *v, int index)
{
    end = put_text(end, v->node->text);
    if (v->index >= 0)
        end = put_decimal(end, v->index + index);
    return v->k ? put_decimal(put_text(end, "+"), v->k) : end;
}

static char *put_value(char *end, const Val *v)
{
    if (v->kind == VAL_TEXT)
        return put_text(end, v->text);
    if (v->kind == VAL_CONSTANT)
        return put_constant(end, v);
    for (int i = 0; i < MAX(v->count, 1); i++) {
        end = i ? put_text(end, ", ") : end;
        end = v->kind == VAL_LIST ? put_value(end, &v->items[i]) : put_register(end, v, i);
    }
    return end;
}

static size_t longest(const Val *v)
{
    enum { LONGEST_OPERAND = MAX_NAME + 48 };
    return v->kind == VAL_TEXT ? strlen(v->text) : LONGEST_OPERAND * (size_t)MAX(v->count, 1);
}

void writer_print(Emit *e, Val guard, int count, const Val *text_and_operands)
{
    Text *out = e->out;
    size_t indent = 2 * (size_t)e->indent, most = indent + longest(&guard);
    for (int i = 0; i < count; i++)
        most += longest(&text_and_operands[i]);
    if (writer_is_silent(e) || (out->length + most >= out->capacity && !text_grow(out, most)))
        return;

    char *end = (char *)memset(out->data + out->length, ' ', indent) + indent;
    if (!is_constant(guard))
        end = put_text(put_value(put_text(end, "@"), &guard), " ");
    int holes = 0;
    for (const char *text = text_and_operands[0].text; *text; text++) {
        if (*text != '$')
            *end++ = *text;
        else if (++holes < count)
            end = put_value(end, &text_and_operands[holes]);
    }
    *end++ = '\n';
    *end = '\0';
    out->length = (size_t)(end - out->data);
    if (holes != count - 1)
        writer_fail(e, text_and_operands[0].text);
}
