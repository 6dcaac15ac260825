/* Where the verbs get their counters: this machine's devices, and the user's files of definitions. */
#pragma once

#include "backends/catalogues.h"
#include "cli/options.h"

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

typedef ARRAY(struct catalogue *) catalogue_set;

/* Adds one for each architecture here, in the agents' order. Leaves in `failure` why the last device that
 * should have one has none; `says_why` has each different cause printed too. */
void catalogues_of_machine(catalogue_set *catalogues, bool says_why, struct error *failure);
