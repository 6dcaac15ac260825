/* Writes a trace in other programs' formats. */
#pragma once

#include "analysis/summary.h"
#include "cli/options.h"

/* Each word names formats, in any letter case and separated by commas or spaces. */
int export_check_formats(const word_list *formats, struct error *error);

/* Writes FOLDER/NAME_*, creating the folder, and names the files on standard error. It does not repeat what
 * the summary says is missing, and damage is not an error. */
int export_trace(struct trace *trace, const word_list *formats, const char *folder, const char *name,
                 struct error *error);

/* The same, for a caller that has the summary. */
int export_summarized(const struct summary *summary, const word_list *formats, const char *folder,
                      const char *name, struct error *error);
