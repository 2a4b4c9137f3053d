#include "src/check/case.h"

#include <inttypes.h>

#include "src/base/math.h"
#include "src/base/text.h"

static const char *const input_words[INPUTS_COUNT] = {"real", "integers"};

/* After the first, one for each bit of Arrangement. */
static const char *const layout_words[] = {
    "dense",       "padded", "in_place",   "broadcast_a", "broadcast_b", "transposed_scales",
    "no_optional", "uneven", "one_expert",
};

/* Finds the first `length` characters of `text` among the words. */
static Status read_word(const char *option, const char *text, size_t length,
                        const char *const *words, int count, int *index, Error *err)
{
    for (*index = 0; *index < count; ++*index)
        if (strlen(words[*index]) == length && !strncmp(words[*index], text, length))
            return SM100EMIT_OK;
    Text choices = {0};
    for (int i = 0; i < count; i++)
        text_printf(&choices, "%s%s", i ? ", " : "", words[i]);
    Status status = fail(err, SM100EMIT_EARGUMENT, "--%s cannot be '%.*s'; the choices are %s",
                         option, (int)MIN(length, 40), text, choices.failed ? "" : choices.data);
    text_free(&choices);
    return status;
}

Status case_read_shape(Case *spec, const char *text, Error *err)
{
    int64_t *sides[] = {&spec->m, &spec->n, &spec->k};
    const char *at = text;
    for (int i = 0; i < COUNT_OF(sides); i++) {
        char *end = NULL;
        intmax_t side = strtoimax(at, &end, 10);
        bool ends_well = i < 2 ? *end && strchr("xX,", *end) : !*end;
        if (end == at || !ends_well || side < 0 || side > MAX_SIZE)
            return fail(err, SM100EMIT_EARGUMENT,
                        "--shape cannot be '%.40s'; write MxNxK, each from 0 to %d", text,
                        MAX_SIZE);
        *sides[i] = side;
        at = end + 1;
    }
    return SM100EMIT_OK;
}

Status case_read_inputs(Case *spec, const char *text, Error *err)
{
    int index = 0;
    TRY(read_word("inputs", text, strlen(text), input_words, INPUTS_COUNT, &index, err));
    spec->inputs = index;
    return SM100EMIT_OK;
}

Status case_read_layout(Case *spec, const char *text, Error *err)
{
    spec->arrangement = 0;
    do {
        size_t length = strcspn(text, ",");
        int index = 0;
        TRY(read_word("layout", text, length, layout_words, COUNT_OF(layout_words), &index, err));
        spec->arrangement |= 1U << index >> 1;
        text += length;
    } while (*text++);
    return SM100EMIT_OK;
}

void case_write(const Case *spec, Text *out)
{
    text_printf(out, "--shape %" PRId64 "x%" PRId64 "x%" PRId64, spec->m, spec->n, spec->k);
    if (spec->batch != 1)
        text_printf(out, " --batch %" PRId64, spec->batch);
    text_printf(out, " --inputs %s --layout", input_words[spec->inputs]);
    const char *separator = " ";
    for (int i = 0; i < COUNT_OF(layout_words); i++) {
        if (i ? spec->arrangement & 1U << i >> 1 : !spec->arrangement) {
            text_printf(out, "%s%s", separator, layout_words[i]);
            separator = ",";
        }
    }
    if (spec->seed)
        text_printf(out, " --seed %" PRIu64, spec->seed);
}
