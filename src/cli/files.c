#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/text.h"
#include "src/cli/cli.h"

static bool is_standard(const char *path)
{
    return !path || !strcmp(path, "-");
}

const char *cli_input_name(const char *path)
{
    return is_standard(path) ? "<stdin>" : path;
}

static Status cannot(const char *verb, const char *path, int cause, Error *err)
{
    return fail(err, SM100EMIT_EARGUMENT, "cannot %s %.400s: %s", verb, path, strerror(cause));
}

Status cli_read_file(const char *path, Text *text, Error *err)
{
    FILE *file = is_standard(path) ? stdin : fopen(path, "rb");
    if (!file)
        return cannot("read", path, errno, err);
    char block[1 << 14];
    size_t total = 0, count = 0;
    do {
        count = fread(block, 1, sizeof block, file);
        text_append(text, block, count);
        total += count;
    } while (count == sizeof block && total <= MAX_INPUT_BYTES);
    int cause = ferror(file) ? errno : 0;
    if (file != stdin)
        fclose(file);

    if (cause)
        return cannot("read", cli_input_name(path), cause, err);
    if (total > MAX_INPUT_BYTES)
        return fail(err, SM100EMIT_EARGUMENT, "%s is larger than the limit of %d MiB",
                    cli_input_name(path), MAX_INPUT_BYTES >> 20);
    return text->failed ? fail(err, SM100EMIT_ENOMEM, "out of memory") : SM100EMIT_OK;
}

Status cli_spare_input(const char *input, const char *output, Error *err)
{
    struct stat in, out;
    if (is_standard(output) || stat(output, &out) || !S_ISREG(out.st_mode) ||
        (is_standard(input) ? fstat(STDIN_FILENO, &in) : stat(input, &in)) ||
        in.st_dev != out.st_dev || in.st_ino != out.st_ino)
        return SM100EMIT_OK;
    return fail(err, SM100EMIT_EARGUMENT, "%.400s is an input, and would be lost; write to another",
                output);
}

/* These two return errno, or 0. */
static int write_and_close(FILE *file, const Text *text)
{
    if (!file)
        return errno;
    bool written = !text->length || fwrite(text->data, text->length, 1, file);
    int cause = written ? 0 : errno;
    bool closed = !(file == stdout ? fflush(file) : fclose(file));
    return cause || closed ? cause : errno;
}

static int replace(const char *path, mode_t mode, const Text *text)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkstemp(draft);
    if (fd < 0)
        return errno;
    int cause = write_and_close(fdopen(fd, "wb"), text);
    if (!cause && (chmod(draft, mode) || rename(draft, path)))
        cause = errno;
    if (cause)
        unlink(draft);
    return cause;
}

static mode_t mode_of_new_files(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

Status cli_write_file(const char *path, const Text *text, Error *err)
{
    if (text->failed)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    struct stat old;
    char real[PATH_MAX];
    int cause = 0;
    if (is_standard(path))
        cause = write_and_close(stdout, text);
    else if (stat(path, &old))
        cause = replace(path, mode_of_new_files(), text);
    else if (S_ISREG(old.st_mode) && realpath(path, real))
        cause = replace(real, old.st_mode & 0777, text);
    else
        cause = write_and_close(fopen(path, "wb"), text); /* a device or a pipe */
    return cause ? cannot("write", is_standard(path) ? "the standard output" : path, cause, err)
                 : SM100EMIT_OK;
}

Status cli_flush_text(FILE *file, Text *text, Error *err)
{
    Status status = SM100EMIT_OK;
    if (text->failed)
        status = fail(err, SM100EMIT_ENOMEM, "out of memory");
    else if (text->length > 0 && (fputs(text->data, file) == EOF || fflush(file)))
        status = fail(err, SM100EMIT_EARGUMENT, "cannot write the results: %s", strerror(errno));
    text_free(text);
    return status;
}
