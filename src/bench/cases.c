#include "src/bench/cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "src/base/math.h"
#include "src/config/field.h"
#include "src/config/reader.h"
#include "src/config/span.h"

#define BLANKS " \t"

enum { MAX_COLUMNS = 32 };

typedef struct {
    Cases *cases;
    const Config *base;
    BenchCase section;                /* what each line starts from */
    const char *columns[MAX_COLUMNS]; /* a table's header */
    int column_count;
    char separator;  /* of its cells */
    int bare_header; /* the line of a header that has no row yet, or 0 */
} ShapesReader;

Status cases_add(Cases *cases, const BenchCase *item, Error *err)
{
    const Config *config = &item->config;
    if (config->m < 1 || config->k < 1 || (config->n < 1 && config->kind != KIND_ROWWISE))
        return fail(err, SM100EMIT_ECONFIG,
                    "timing needs sizes of 1 or more: give M=, N= and K=, or a shapes file");
    if (cases->count == MAX_CASES)
        return fail(err, SM100EMIT_ECONFIG, "one run takes at most %d cases", MAX_CASES);
    if (cases->count == cases->capacity) {
        int capacity = MAX(64, 2 * cases->capacity);
        BenchCase *grown = reallocarray(cases->items, (size_t)capacity, sizeof *grown);
        if (!grown)
            return fail(err, SM100EMIT_ENOMEM, "out of memory");
        cases->items = grown;
        cases->capacity = capacity;
    }
    BenchCase *added = &cases->items[cases->count++];
    *added = *item;
    if (!added->group[0])
        snprintf(added->group, sizeof added->group, "%s", config_word(FIELD_KIND, config->kind));
    return SM100EMIT_OK;
}

void cases_free(Cases *cases)
{
    free(cases->items);
    *cases = (Cases){0};
}

bool cases_share_problem(const BenchCase *a, const BenchCase *b)
{
    for (Field field = 0; field < FIELD_COUNT; field++)
        if (field_info[field].group == GROUP_RESULT && field != FIELD_TARGET &&
            !config_same_field(&a->config, &b->config, field))
            return false;
    /* The peer and the reference accumulate as we do. */
    return a->config.fast_accum == b->config.fast_accum && a->config.atomics == b->config.atomics;
}

int cases_of_problem(const Cases *cases, int first)
{
    int count = 1, most = MIN(cases->count - first, MAX_HEAT);
    while (count < most && cases_share_problem(&cases->items[first], &cases->items[first + count]))
        count++;
    return count;
}

/* Reads "KEY=VALUE" from its two parts. */
static Status apply(BenchCase *item, const char *key, const char *value, size_t length, Error *err)
{
    Text word = {0};
    text_printf(&word, "%s%s%.*s", key, key[0] ? "=" : "", (int)length, value);
    Status status = word.failed ? fail(err, SM100EMIT_ENOMEM, "out of memory")
                                : config_read_word(&item->config, word.data, err);
    text_free(&word);
    return status;
}

Status case_apply_words(BenchCase *item, const char *words, Error *err)
{
    for (words += strspn(words, BLANKS); *words; words += strspn(words, BLANKS)) {
        size_t length = strcspn(words, BLANKS);
        TRY(apply(item, "", words, length, err));
        words += length;
    }
    return SM100EMIT_OK;
}

static Status name_group(BenchCase *item, const char *name, Error *err)
{
    if (snprintf(item->group, sizeof item->group, "%s", name) >= (int)sizeof item->group)
        return fail(err, SM100EMIT_ECONFIG, "a group's name has at most %zu characters",
                    sizeof item->group - 1);
    return SM100EMIT_OK;
}

/* Any line of plain words passes for a header, so one without rows is a mistyped shape. */
static Status end_table(ShapesReader *r, Error *err)
{
    r->column_count = 0;
    if (!r->bare_header)
        return SM100EMIT_OK;
    r->section.line = r->bare_header;
    return fail(err, SM100EMIT_ECONFIG, "expected MxNxK, key=value words, or a header with rows");
}

static Status read_section(ShapesReader *r, char *line, Error *err)
{
    TRY(end_table(r, err));
    const char *name = strsep(&line, "]");
    if (!line)
        return fail(err, SM100EMIT_ECONFIG, "a group's name ends in ']'");
    r->section.config = *r->base;
    TRY(name_group(&r->section, name, err));
    return case_apply_words(&r->section, line, err);
}

/* The next cell, without its quotes and blanks; or NULL. A blank separator may be repeated. */
static char *next_cell(char **line, char separator)
{
    const char *padding = separator == '\t' ? " " : BLANKS;
    if (!*line)
        return NULL;
    char *cell = *line + strspn(*line, padding), *closing = NULL;
    if (*cell == '"' && (closing = strchr(cell + 1, '"')))
        *cell++ = *closing = ' ';
    *line = closing ? closing + 1 : cell;
    strsep(line, separator == ' ' ? BLANKS : (char[]){separator, '\0'});
    Span trimmed = span_trim(span_of(cell));
    cell[trimmed.end - cell] = '\0';
    return cell + (trimmed.at - cell);
}

/* 1,024 and 16,384 are hardly two sizes each, while 3,365 and 1,128 are hardly one. */
static bool has_thousands(const char *list)
{
    int64_t joined = 0;
    int groups = 0;
    for (const char *group = list; group; groups++) {
        size_t digits = strspn(group, "0123456789");
        if (groups && digits == 3 && *group == '0')
            return true;
        joined =
            digits == 3 || (!groups && digits < 3) ? 1000 * joined + strtol(group, NULL, 10) : 1;
        joined %= 1000000;
        group = strchr(group, ',') ? strchr(group, ',') + 1 : NULL;
    }
    return groups == 2 && (joined % 512 == 0 || joined % 100 == 0);
}

static Status add_shapes(ShapesReader *r, char *ms, const char *n, const char *k, const char *words,
                         Error *err)
{
    if (has_thousands(ms))
        return fail(err, SM100EMIT_ECONFIG,
                    "'%.40s' may be one M or several; drop the comma, or put a space after it", ms);
    while (ms) {
        const char *m = strsep(&ms, ",");
        BenchCase item = r->section;
        TRY(apply(&item, "M", m, strlen(m), err));
        TRY(apply(&item, "N", n, strlen(n), err));
        TRY(apply(&item, "K", k, strlen(k), err));
        TRY(case_apply_words(&item, words, err));
        TRY(cases_add(r->cases, &item, err));
    }
    return SM100EMIT_OK;
}

/* MxNxK, or the three as cells of a table without a header; then words. */
static Status read_shapes(ShapesReader *r, char *line, Error *err)
{
    for (char *times = NULL; (times = strstr(line, "×"));)
        times[0] = 'x', times[1] = ' ';
    char *words = line + strspn(line, "0123456789xX,;" BLANKS);
    if (*words && !strchr(",;" BLANKS, words[-1]))
        return fail(err, SM100EMIT_ECONFIG, "a shape is MxNxK, such as 16x4096x1024");
    if (*words)
        words[-1] = '\0';
    const char *separators = strpbrk(line, "xX") ? "xX" : strchr(line, ';') ? ";" : "," BLANKS;
    char *sides[3];
    for (int i = 0; i < COUNT_OF(sides); i++)
        sides[i] = strtok_r(line, separators, &line);
    if (!sides[2] || strtok_r(line, ",;" BLANKS, &line))
        return fail(err, SM100EMIT_ECONFIG, "a shape is MxNxK, such as 16x4096x1024");
    return add_shapes(r, sides[0], sides[1], sides[2], words, err);
}

static Status read_header(ShapesReader *r, char *line, Error *err)
{
    const char *separator = strpbrk(line, "\t,;");
    r->bare_header = r->section.line;
    r->separator = *(separator ? separator : " ");
    for (char *name = NULL; (name = next_cell(&line, r->separator));) {
        if (r->column_count == MAX_COLUMNS)
            return fail(err, SM100EMIT_ECONFIG, "a table has at most %d columns", MAX_COLUMNS);
        r->columns[r->column_count++] = name;
    }
    return SM100EMIT_OK;
}

static Status apply_op(BenchCase *item, const char *op, Error *err)
{
    static const char *const ops[][2] = {
        {"bf16", ""},
        {"swiglu", "epilogue=swiglu gate_up_layout=halves"},
        {"fp8_tensor", "a_type=e4m3 b_type=e4m3 scaling=tensor"},
        {"fp8_row", "a_type=e4m3 b_type=e4m3 scaling=row"},
        {"bf12", "b_type=bf12"},
        {"int4", "scaling=group"},
        {"int4_zp", "scaling=group use_zero_points=true"},
        {"fp8", "scaling=row weight_only=true"},
        {"mxfp4", "scaling=mxfp4 weight_only=true"},
        {"nvfp4", "scaling=nvfp4 weight_only=true"},
        {"fp8_block", "a_type=e4m3 b_type=e4m3 scaling=block128"},
        {"moe", "kind=moe gate_up_layout=halves"},
    };
    for (int i = 0; i < COUNT_OF(ops); i++) {
        if (!strcasecmp(op, ops[i][0])) {
            TRY(name_group(item, ops[i][0], err));
            return case_apply_words(item, ops[i][1], err);
        }
    }
    return fail(
        err, SM100EMIT_ECONFIG,
        "op: try bf16, swiglu, fp8_tensor, fp8_row, fp8_block, moe, bf12, int4, int4_zp, fp8, mxfp4 or nvfp4, not '%s'",
        op);
}

/* A column is `op`, a config key, or one that has no name or records an earlier measurement. */
static Status apply_cell(BenchCase *item, const char *column, const char *cell, Error *err)
{
    const char *suffix = strrchr(column, '_');
    if (!*cell || !*column || !strcmp(cell, "-") || !strcasecmp(column, "peer") ||
        !strcasecmp(suffix ? suffix + 1 : column, "us"))
        return SM100EMIT_OK;
    if (!strcasecmp(column, "op"))
        return apply_op(item, cell, err);
    const char *key = strcasecmp(column, "experts") ? column : "num_experts";
    bool counts_experts = !strcasecmp(key, "num_experts") || !strcasecmp(key, "top_k");
    return counts_experts && !strcmp(cell, "0") ? SM100EMIT_OK
                                                : apply(item, key, cell, strlen(cell), err);
}

static Status read_row(ShapesReader *r, char *line, Error *err)
{
    BenchCase item = r->section;
    char separator = r->separator;
    if (strchr(BLANKS, separator))
        separator = strchr(line, '\t') ? '\t' : ' ';
    int cells = 0;
    r->bare_header = 0;
    for (char *cell = NULL; (cell = next_cell(&line, separator)); cells++)
        if (cells < r->column_count)
            TRY(apply_cell(&item, r->columns[cells], cell, err));
    if (cells != r->column_count)
        return fail(err, SM100EMIT_ECONFIG, "the header has %d columns, and this row has %d",
                    r->column_count, cells);
    return cases_add(r->cases, &item, err);
}

/* A spreadsheet pads a line with separators, and quotes one that has a comma of its own. */
static char *unwrap(char *line)
{
    line += strspn(line, BLANKS);
    size_t length = strlen(line);
    while (length && strchr(",;" BLANKS, line[length - 1]))
        length--;
    bool quoted = *line == '"' && strchr(line + 1, '"') == line + length - 1;
    line[length - quoted] = '\0';
    return line + quoted;
}

static Status read_line(ShapesReader *r, char *line, Error *err)
{
    line[strcspn(line, "#")] = '\0';
    char first = line[strspn(line, "\",;" BLANKS)];
    if (!first || !strncasecmp(line, "sep=", 4))
        return SM100EMIT_OK;
    if (r->column_count > 0 && first != '[')
        return read_row(r, line, err);
    bool is_shape = first >= '0' && first <= '9';
    if (first != '[' && !is_shape && !strchr(line, '='))
        return read_header(r, line, err);
    line = unwrap(line);
    if (*line == '[')
        return read_section(r, line + 1, err);
    if (is_shape)
        return read_shapes(r, line, err);
    BenchCase item = r->section;
    TRY(case_apply_words(&item, line, err));
    return cases_add(r->cases, &item, err);
}

Status cases_read(Cases *cases, const Config *base, const char *text, const char *source,
                  Error *err)
{
    char *copy = strdup(text);
    if (!copy)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    ShapesReader r = {.cases = cases, .base = base, .section.config = *base};
    int before = cases->count;
    Error cause;
    Status status = SM100EMIT_OK;
    for (Span rest = span_of(text); !span_is_empty(rest) && !status;) {
        Span line = span_next_line(&rest);
        while (line.end > line.at && line.end[-1] == ' ')
            line.end--;
        copy[line.end - text] = '\0';
        r.section.line++;
        status = read_line(&r, copy + (line.at - text), &cause);
    }
    if (!status)
        status = end_table(&r, &cause);
    free(copy);
    if (status)
        return fail(err, status, "%s:%d: %s", source, r.section.line, cause.message);
    if (cases->count == before)
        return fail(err, SM100EMIT_ECONFIG, "%s: there is no shape in it", source);
    return SM100EMIT_OK;
}
