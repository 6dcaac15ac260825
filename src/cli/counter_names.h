/* What the verbs that take counters share: lists of names, and files of definitions. */
#pragma once

#include "cli/options.h"

/* Splits words at commas and spaces, and drops repeats. */
word_list counter_names_split(const word_list *words);
void counter_names_free(word_list *names);

struct definition_files {
    const char *base, *extra; /* the last of each; every use of -E counts */
};

#define DEFINITION_FILE_OPTIONS(files)                                                                     \
    {"definitions", 0, "FILE", "Counter definitions to use in place of ROCm's", .text = &(files).base},    \
    {                                                                                                      \
        "extra-counters", 'E', "FILE", "More counter definitions; may be repeated", .text = &(files).extra \
    }

/* Reads them, and names them in the environment, so that this process and its children use them. */
int definition_files_use(const struct definition_files *files, struct error *error);
