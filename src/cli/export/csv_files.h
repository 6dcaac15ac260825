/* The files of a CSV export. Each domain has a STEM_trace.csv and a STEM_stats.csv. */
#pragma once

#include "cli/export/job.h"
#include "formats/csv_writer.h"

/* After these comes one for each runtime's calls. */
enum { CSV_KERNELS, CSV_COPIES, CSV_ALLOCATIONS, CSV_MARKERS, CSV_MOST_FILES = 32 };

struct csv_file {
    char stem[32], domain[32];
    const char *columns;
    struct csv_writer csv;
};

struct csv_files {
    struct export_job *job;
    struct csv_file all[CSV_MOST_FILES];
    size_t count;
    struct error *error;
    bool failed;
};

/* Failures of the functions below are described in `error`. */
void csv_files_start(struct csv_files *files, struct export_job *job, struct error *error);

/* The file for the calls of a domain such as "CUDA_DRIVER_API": its first word names the runtime. */
size_t csv_files_find_api(struct csv_files *files, const char *domain);

/* The writer of a trace file, which is created if need be. NULL after a failure. */
struct csv_writer *csv_files_begin_row(struct csv_files *files, size_t index);

/* Puts the trace files in place, or else removes them and fails. */
int csv_files_close(struct csv_files *files, bool keep);

/* Writes each domain's statistics, and domain_stats.csv. */
int csv_write_statistics(struct csv_files *files, struct error *error);
