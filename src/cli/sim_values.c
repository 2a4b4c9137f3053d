/* Reads the words that describe a foreign kernel's buffers, tensor maps and arguments. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/math.h"
#include "src/base/text.h"
#include "src/cli/sim.h"
#include "src/sim/sim.h"

#define REFUSE(...) fail(err, SM100EMIT_EARGUMENT, __VA_ARGS__)
#define SHOWN(piece) MIN((piece).length, 80), (piece).start

enum { MAX_RANK = 5 };

Piece sim_piece(const char *word)
{
    return (Piece){word, (int)strlen(word)};
}

/* Takes what precedes the separator, or everything, off the front of `rest`. */
static Piece cut(Piece *rest, char separator)
{
    const char *found = memchr(rest->start, separator, (size_t)rest->length);
    Piece head = {rest->start, found ? (int)(found - rest->start) : rest->length};
    int taken = head.length + (found != NULL);
    *rest = (Piece){rest->start + taken, rest->length - taken};
    return head;
}

static bool equal(Piece a, Piece b)
{
    return a.length == b.length && !memcmp(a.start, b.start, (size_t)a.length);
}

/* The place of a word in "a|b|c", or -1. */
static int choose(Piece word, const char *choices)
{
    Piece rest = sim_piece(choices);
    for (int i = 0; rest.length; i++)
        if (equal(cut(&rest, '|'), word))
            return i;
    return -1;
}

static bool read_number(Piece text, int base, uint64_t *number)
{
    if (!text.length || !isdigit((unsigned char)*text.start))
        return false;
    char *end = NULL;
    errno = 0;
    *number = strtoull(text.start, &end, base);
    return !errno && end == text.start + text.length;
}

int sim_numbers(Piece text, uint64_t *numbers, int most)
{
    if (text.length && text.start[text.length - 1] == 'x')
        return 0;
    int count = 0;
    while (text.length)
        if (count == most || !read_number(cut(&text, 'x'), 10, &numbers[count++]))
            return 0;
    return count;
}

static Definition *find(Definitions *names, Piece name)
{
    for (int i = 0; i < names->count; i++)
        if (equal(names->items[i].name, name))
            return &names->items[i];
    return NULL;
}

/* Takes "NAME=" off the front of `rest`. The definition counts once the caller has filled it. */
static Status begin_definition(Definitions *names, Piece *rest, Error *err)
{
    Piece name = cut(rest, '=');
    bool valid = name.length && !isdigit((unsigned char)*name.start);
    for (int i = 0; i < name.length; i++)
        valid &= isalnum((unsigned char)name.start[i]) || name.start[i] == '_';
    if (!valid || !rest->length)
        return REFUSE("'%.80s' must be a name, =, and a value", name.start);
    if (find(names, name))
        return REFUSE("%.*s is defined twice", SHOWN(name));
    if (names->count == COUNT_OF(names->items))
        return REFUSE("more than %d buffers and maps", names->count);
    names->items[names->count] = (Definition){.name = name};
    return SM100EMIT_OK;
}

static Status allocate(Definitions *names, size_t bytes, Error *err)
{
    Definition *buffer = &names->items[names->count];
    if (!bytes)
        return REFUSE("buffer %.*s is empty", SHOWN(buffer->name));
    if (names->driver->cuMemAlloc(&buffer->address, bytes))
        return REFUSE("buffer %.*s: %s", SHOWN(buffer->name), names->driver->report());
    buffer->bytes = bytes;
    names->count++;
    return SM100EMIT_OK;
}

Status sim_buffer(Definitions *names, const char *word, Error *err)
{
    Piece rest = sim_piece(word);
    uint64_t bytes = 0;
    TRY(begin_definition(names, &rest, err));
    if (!read_number(rest, 10, &bytes))
        return REFUSE("--buffer %.80s: the size must be a number of bytes", word);
    return allocate(names, bytes, err);
}

Status sim_load(Definitions *names, const char *word, Error *err)
{
    Piece rest = sim_piece(word);
    TRY(begin_definition(names, &rest, err));
    const Definition *buffer = &names->items[names->count];
    Text text = {0};
    Status status = cli_read_file(rest.start, &text, err);
    if (!status)
        status = allocate(names, text.length, err);
    if (!status)
        status = CU(names->driver, cuMemcpyHtoD, (buffer->address, text.data, text.length), err);
    text_free(&text);
    return status;
}

/* Reads "NAME" or "NAME+BYTES" as what is left of the buffer from there. */
static Status find_buffer(Definitions *names, Piece text, Definition *buffer, Error *err)
{
    Piece name = cut(&text, '+');
    const Definition *found = find(names, name);
    uint64_t offset = 0;
    if (!found || found->is_map)
        return REFUSE("there is no buffer '%.*s'; --buffer and --load make one", SHOWN(name));
    if (text.length && (!read_number(text, 10, &offset) || offset > found->bytes))
        return REFUSE("%.*s is no offset in buffer %.*s", SHOWN(text), SHOWN(name));
    *buffer = (Definition){.address = found->address + offset, .bytes = found->bytes - offset};
    return SM100EMIT_OK;
}

Status sim_constant(Definitions *names, const char *word, Error *err)
{
    Definition buffer = {0};
    TRY(find_buffer(names, sim_piece(word), &buffer, err));
    DRIVER_SYMBOL(names->driver, sm100sim_declare_constant)
    (device_pointer(buffer.address), buffer.bytes);
    return SM100EMIT_OK;
}

static Status read_save(Definitions *names, Piece *rest, Definition *buffer, Error *err)
{
    Piece name = cut(rest, '=');
    if (!rest->length)
        return REFUSE("--save %.80s must be NAME=FILE", name.start);
    return find_buffer(names, name, buffer, err);
}

Status sim_check_save(Definitions *names, const char *word, Error *err)
{
    Piece rest = sim_piece(word);
    Definition buffer;
    return read_save(names, &rest, &buffer, err);
}

/* The simulator's device addresses are host addresses. */
Status sim_save(Definitions *names, const char *word, Error *err)
{
    Piece rest = sim_piece(word);
    Definition buffer = {0};
    TRY(read_save(names, &rest, &buffer, err));
    Text contents = {.data = device_pointer(buffer.address), .length = buffer.bytes};
    return cli_write_file(rest.start, &contents, err);
}

typedef struct {
    int type, swizzle, fill;
    int rank, stride_count, box_rank;
    uint64_t sizes[MAX_RANK], strides[MAX_RANK], box[MAX_RANK];
} MapFields;

/* The choices are in the order of the driver's enumerations. */
static Status read_map_field(MapFields *map, Piece value, Error *err)
{
    static const char types[] = "u8|u16|u32|s32|u64|s64|f16|f32|f64|bf16|f32_ftz|tf32|tf32_ftz|"
                                "16u4_align8b";
    const struct {
        const char *key, *choices;
        int *result;
        uint64_t *numbers;
    } fields[] = {
        {"type", types, &map->type, NULL},
        {"swizzle", "0|32|64|128", &map->swizzle, NULL},
        {"fill", "zero|nan", &map->fill, NULL},
        {"size", NULL, &map->rank, map->sizes},
        {"stride", NULL, &map->stride_count, map->strides},
        {"box", NULL, &map->box_rank, map->box},
    };
    Piece key = cut(&value, '=');
    for (int i = 0; i < COUNT_OF(fields); i++) {
        if (!equal(key, sim_piece(fields[i].key)))
            continue;
        const char *choices = fields[i].choices;
        int result =
            choices ? choose(value, choices) : sim_numbers(value, fields[i].numbers, MAX_RANK);
        if (result < (choices ? 0 : 1))
            return REFUSE("--map: %s cannot be '%.*s'; use %s", fields[i].key, SHOWN(value),
                          choices ? choices : "up to five numbers, as in 64x128");
        *fields[i].result = result;
        return SM100EMIT_OK;
    }
    return REFUSE("--map: '%.*s' is not type, size, stride, box, swizzle or fill", SHOWN(key));
}

Status sim_map(Definitions *names, const char *word, Error *err)
{
    Piece rest = sim_piece(word);
    TRY(begin_definition(names, &rest, err));
    Definition *map = &names->items[names->count], buffer = {0};
    TRY(find_buffer(names, cut(&rest, ','), &buffer, err));
    MapFields fields = {.type = -1};
    while (rest.length)
        TRY(read_map_field(&fields, cut(&rest, ','), err));
    if (fields.type < 0 || fields.box_rank != fields.rank || fields.stride_count != fields.rank - 1)
        return REFUSE("map %.*s needs a type, a size and a box of one rank, and one stride fewer",
                      SHOWN(map->name));

    uint32_t box[MAX_RANK], steps[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++) {
        box[i] = (uint32_t)MIN(fields.box[i], UINT32_MAX);
        steps[i] = 1;
    }
    if (names->driver->cuTensorMapEncodeTiled(
            &map->map, (unsigned)fields.type, (uint32_t)fields.rank, device_pointer(buffer.address),
            fields.sizes, fields.strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
            (unsigned)fields.swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, (unsigned)fields.fill))
        return REFUSE("%.*s: %s", SHOWN(map->name), names->driver->report());
    map->is_map = true;
    names->count++;
    return SM100EMIT_OK;
}

/* Where a value goes. A whole parameter must be filled; a field of one need only fit. */
typedef struct {
    uint8_t *start;
    size_t bytes;
    bool whole;
} ValueSlot;

static Status put(ValueSlot slot, Piece text, const void *value, size_t bytes, Error *err)
{
    if (bytes > slot.bytes || (slot.whole && bytes < slot.bytes))
        return REFUSE("%.*s has %zu bytes, but its place has %zu", SHOWN(text), bytes, slot.bytes);
    if (bytes > 0)
        memcpy(slot.start, value, bytes);
    return SM100EMIT_OK;
}

static Status put_file(ValueSlot slot, Piece text, Error *err)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s", text.length - 1, text.start + 1);
    Text contents = {0};
    Status status = cli_read_file(path, &contents, err);
    if (!status)
        status = put(slot, text, contents.data, contents.length, err);
    text_free(&contents);
    return status;
}

static Status put_number(ValueSlot slot, Piece text, Error *err)
{
    size_t bytes = slot.whole ? MIN(slot.bytes, sizeof(uint64_t)) : sizeof(uint32_t);
    bool negative = *text.start == '-';
    uint64_t number = 0, largest = UINT64_MAX >> (64 - CHAR_BIT * bytes);
    Piece digits = {text.start + negative, text.length - negative};
    if (read_number(digits, memchr(text.start, 'x', (size_t)text.length) ? 16 : 10, &number)) {
        if (number > (negative ? largest / 2 + 1 : largest))
            return REFUSE("%.*s does not fit in %zu bytes", SHOWN(text), bytes);
        number = negative ? -number : number;
        return put(slot, text, &number, bytes, err);
    }
    char *end = NULL;
    double real = strtod(text.start, &end);
    if (end != text.start + text.length || !memchr(text.start, '.', (size_t)text.length))
        return REFUSE("'%.*s' is neither an integer nor a real number with a point", SHOWN(text));
    if (bytes == sizeof real)
        return put(slot, text, &real, sizeof real, err);
    return put(slot, text, &(float){(float)real}, sizeof(float), err);
}

static Status put_value(Definitions *names, ValueSlot slot, Piece text, Error *err)
{
    if (!text.length)
        return REFUSE("an argument is empty");
    if (*text.start == '@')
        return put_file(slot, text, err);
    if (*text.start == '-' || isdigit((unsigned char)*text.start))
        return put_number(slot, text, err);
    const Definition *named = find(names, text);
    if (named && named->is_map)
        return put(slot, text, &named->map, sizeof named->map, err);
    Definition buffer = {0};
    TRY(find_buffer(names, text, &buffer, err));
    return put(slot, text, &buffer.address, sizeof buffer.address, err);
}

Status sim_argument(Definitions *names, const char *word, uint8_t *value, size_t bytes, Error *err)
{
    Piece rest = sim_piece(word);
    do {
        Piece part = cut(&rest, ','), field = part;
        uint64_t offset = 0;
        if (!read_number(cut(&field, ':'), 10, &offset) || !field.length)
            TRY(put_value(names, (ValueSlot){value, bytes, true}, part, err));
        else if (offset < bytes)
            TRY(put_value(names, (ValueSlot){value + offset, bytes - offset, false}, field, err));
        else
            return REFUSE("%.*s lies past its parameter's %zu bytes", SHOWN(part), bytes);
    } while (rest.length);
    return SM100EMIT_OK;
}
