/* A function that can fail for a reason the user must read takes a `struct error *` last,
 * and returns a negative value (or NULL) after filling it. */
#pragma once

#include "base/macros.h"

struct error {
    char text[1024]; /* one line, with no full stop */
};

PRINTF_LIKE(2) void error_format(struct error *error, const char *format, ...);

/* As error_format, followed by ": " and the text of errno. */
PRINTF_LIKE(2) void error_format_errno(struct error *error, const char *format, ...);

/* Both give -1, for `return error_set(error, ...)`. */
#define error_set(...) (error_format(__VA_ARGS__), -1)
#define error_set_errno(...) (error_format_errno(__VA_ARGS__), -1)
