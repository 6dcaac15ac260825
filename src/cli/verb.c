#include "cli/verb.h"

#include "base/must.h"
#include "base/text.h"

#include <stdarg.h>

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = must_vformat(format, arguments);
    va_end(arguments);
    char *shown = must(text_for_terminal(line, SIZE_MAX, NULL));
    fprintf(stderr, "wavetap: %s\n", shown);
    free(shown);
    free(line);
}

int fail(const struct error *error)
{
    say("%s", error->text);
    return EXIT_FAILURE;
}

void usage_error(const struct verb *verb, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = must_vformat(format, arguments);
    va_end(arguments);
    say("%s (see 'wavetap %s --help')", line, verb->name);
    free(line);
    exit(EXIT_USAGE);
}
