/* Users write ECMAScript's regular expressions, as for rocprofv3, and libc has only POSIX's. */
#pragma once

#include "base/error.h"

#include <regex.h>

/* Gives a POSIX extended expression that matches the same texts, and compiles it. The caller frees both.
 * Refuses one whose compiling would take much time or memory. */
char *pattern_compile(const char *pattern, regex_t *regex, struct error *error);
