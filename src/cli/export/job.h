/* What a format is given. A new format is a file with one function like these, and a row in export.c. */
#pragma once

#include "analysis/summary.h"
#include "base/output.h"
#include "cli/progress.h"

struct export_job {
    const struct summary *summary;
    const char *prefix; /* FOLDER/NAME */
    struct progress progress;
    uint64_t scanned_before;
    size_t file_count;
    char *last_path;
};

int export_csv(struct export_job *job, struct error *error);
int export_perfetto(struct export_job *job, struct error *error);

/* Starts the file FOLDER/NAME_SUFFIX. */
struct output *export_create_file(struct export_job *job, const char *suffix, struct error *error);

/* `pending` is how many of the trace's bytes have been scanned and are not yet written. */
void export_show_progress(struct export_job *job, uint64_t pending);
