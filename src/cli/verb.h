/* Each file NAME.c in verbs/ defines `const struct verb NAME_verb`; the build lists them. */
#pragma once

#include "cli/options.h"

enum { EXIT_USAGE = 2 };

struct verb {
    const char *name;
    const char *operands; /* as the usage line shows them, such as "TRACE [options]" */
    const char *summary;
    int (*main)(const struct verb *verb, int argc, char **argv); /* argv[0] is the verb's name */
};

/* Prints one line on standard error, prefixed with "wavetap: " and made safe for a terminal. */
PRINTF_LIKE(1) void say(const char *format, ...);

/* Says what went wrong and gives EXIT_FAILURE. */
int fail(const struct error *error);

/* Says what was wrong with the command line and exits with EXIT_USAGE. */
PRINTF_LIKE(2) _Noreturn void usage_error(const struct verb *verb, const char *format, ...);
