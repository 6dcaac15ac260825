#include "cli/report/report.h"

#include "cli/progress.h"

struct reading {
    const struct trace *trace;
    uint64_t scanned_before;
    struct progress progress;
};

static void show_progress(void *context)
{
    struct reading *reading = context;
    progress_update(&reading->progress, reading->trace->scanned_bytes - reading->scanned_before);
}

struct summary *report_read(struct trace *trace, struct error *error)
{
    struct reading reading = {trace, trace->scanned_bytes, progress_start("reading the trace", trace->size)};
    struct summary *summary = summary_create(trace, &(struct scan_listener){&reading, show_progress}, error);
    progress_finish(&reading.progress);
    return summary;
}

void report_print_brief(const struct summary *summary, FILE *stream)
{
    report_print_text(summary, &(struct report_options){.brief = true, .top = SIZE_MAX}, stream);
}
