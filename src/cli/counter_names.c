#include "cli/counter_names.h"

#include "backends/catalogues.h"
#include "base/must.h"

#include <limits.h>
#include <string.h>

word_list counter_names_split(const word_list *words)
{
    static const char separators[] = ",; \t\r\n";
    word_list names = {0};
    struct intern seen = {0};
    array_for_each(word, words) {
        size_t length;
        for (const char *rest = *word; *(rest += strspn(rest, separators)); rest += length) {
            length = strcspn(rest, separators);
            if (intern_add(&seen, rest, length) == (ssize_t)names.count)
                *must(array_push(&names)) = must(strndup(rest, length));
        }
    }
    intern_free(&seen);
    return names;
}

void counter_names_free(word_list *names)
{
    array_for_each(name, names)
        free(*name);
    array_free(names);
}

/* By its full path, since the program may change directory. */
static int name_in_environment(const char *variable, const char *file, bool appends, struct error *error)
{
    char path[PATH_MAX];
    if (!realpath(file, path))
        return error_set_errno(error, "cannot read %s", file);
    if (appends && strchr(path, ':'))
        return error_set(error, "the path of extra counters cannot hold a colon: %s", path);
    const char *earlier = appends ? getenv(variable) : NULL;
    char *value = must_format("%s%s%s", earlier ?: "", earlier ? ":" : "", path);
    const int status = setenv(variable, value, true) < 0 ? error_set(error, "out of memory") : 0;
    free(value);
    return status;
}

int definition_files_use(const struct definition_files *files, struct error *error)
{
    if (files->base && name_in_environment(DEFINITIONS_VARIABLE, files->base, false, error) < 0)
        return -1;
    array_for_each(use, &options_used)
        if (use->option->text == &files->extra &&
            name_in_environment(EXTRA_DEFINITIONS_VARIABLE, use->values.items[0], true, error) < 0)
            return -1;
    return catalogues_check_definitions(error);
}
