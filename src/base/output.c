#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct output *output_borrow(int descriptor)
{
    struct output *out = calloc(1, sizeof *out);
    if (out) {
        out->cursor = out->buffer;
        out->limit = out->buffer + sizeof out->buffer;
        out->descriptor = descriptor;
    }
    return out;
}

struct output *output_create(const char *path, struct error *error)
{
    struct output *out = output_borrow(-1);
    char *temporary;
    if (out && (out->path = strdup(path)) && asprintf(&temporary, "%s.%d.part", path, getpid()) >= 0) {
        out->temporary_path = temporary;
        out->descriptor = open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (out->descriptor >= 0)
            return out;
    }
    error_format_errno(error, "cannot write %s", path);
    output_abandon(out);
    return NULL;
}

static void release(struct output *out)
{
    free(out->path);
    free(out->temporary_path);
    free(out);
}

void output_abandon(struct output *out)
{
    if (!out)
        return;
    if (out->temporary_path && out->descriptor >= 0) {
        close(out->descriptor);
        unlink(out->temporary_path);
    }
    release(out);
}

int output_close(struct output *out, struct error *error)
{
    output_flush(out);
    int cause = out->first_errno;
    if (out->path) {
        if (close(out->descriptor) < 0 && !cause)
            cause = errno;
        if (!cause && rename(out->temporary_path, out->path) < 0)
            cause = errno;
        if (cause)
            unlink(out->temporary_path);
    }
    if (cause)
        error_format(error, "cannot write %s: %s", out->path ? out->path : "the output", strerror(cause));
    release(out);
    return cause ? -1 : 0;
}

static void write_through(struct output *out, const char *bytes, size_t size)
{
    out->flushed_bytes += size;
    while (size && !out->first_errno) {
        const ssize_t written = TEMP_FAILURE_RETRY(write(out->descriptor, bytes, size));
        if (written < 0) {
            out->first_errno = errno;
            return;
        }
        bytes += written;
        size -= (size_t)written;
    }
}

void output_flush(struct output *out)
{
    write_through(out, out->buffer, (size_t)(out->cursor - out->buffer));
    out->cursor = out->buffer;
}

void output_write_long(struct output *out, const void *bytes, size_t size)
{
    output_flush(out);
    write_through(out, bytes, size);
}

/* Exports are mostly digits, and printf is several times slower than this. */
void output_unsigned(struct output *out, uint64_t value)
{
    enum { MAX_DIGITS = 20 };
    char digits[2 * MAX_DIGITS] = {0};
    char *first = digits + MAX_DIGITS;
    for (; value >= 100; value /= 100) {
        const unsigned pair = value % 100;
        *--first = (char)('0' + pair % 10);
        *--first = (char)('0' + pair / 10);
    }
    *--first = (char)('0' + value % 10);
    if (value >= 10)
        *--first = (char)('0' + value / 10);
    memcpy(output_reserve(out, MAX_DIGITS), first, MAX_DIGITS);
    out->cursor += digits + MAX_DIGITS - first;
}

void output_signed(struct output *out, int64_t value)
{
    if (value < 0)
        output_char(out, '-');
    output_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void output_printf(struct output *out, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        out->first_errno = errno;
        return;
    }
    output_write(out, text, (size_t)size);
    free(text);
}
