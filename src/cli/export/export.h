/* Writes a trace in other programs' formats. */
#pragma once

#include "analysis/summary.h"
#include "cli/options.h"

/* Each word names formats, in any letter case and separated by commas or spaces. */
int export_check_formats(const word_list *formats, struct error *error);

/* Writes FOLDER/NAME_*, creating the folder, and names the files on standard error. With a NULL folder or
 * name, files go beside the trace or take its name. It does not repeat what the summary says is missing. */
int export_beside(const struct summary *summary, const word_list *formats, const char *folder,
                  const char *name, struct error *error);
