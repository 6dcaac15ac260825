#pragma once

#include "base/error.h"

/* Makes `parent`/`name`.wavetap ready, and gives its path as typed, for the caller to free. Nothing is ever
 * overwritten: a run that is still going is joined, as MPI ranks need, and a finished one is moved aside. */
char *trace_folder_claim(const char *parent, const char *name, struct error *error);

/* Renames a trace to `stem`.wavetap and updates `path`, unless it is in use or that cannot be done. */
void trace_folder_move(char **path, const char *stem);

void trace_folder_remove(const char *path);
