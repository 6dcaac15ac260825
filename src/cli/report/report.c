#include "cli/report/report.h"

#include "cli/progress.h"
#include "cli/verb.h"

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

struct study *report_study(const struct summary *summary, const char *step, struct error *error)
{
    const struct trace *trace = summary->trace;
    struct reading reading = {trace, trace->scanned_bytes, progress_start("studying the trace", trace->size)};
    struct study *study =
        study_create(summary, step, &(struct scan_listener){&reading, show_progress}, error);
    progress_finish(&reading.progress);
    return study;
}

void report_print_brief(const struct summary *summary, FILE *stream)
{
    struct error error;
    struct study *study = report_study(summary, NULL, &error);
    struct verdicts verdicts = study ? verdicts_reach(study) : (struct verdicts){0};
    report_print_text(summary, &(struct report_options){&verdicts, .brief = true, .top = SIZE_MAX}, stream);
    if (!study)
        say("there are no verdicts: %s", error.text);
    verdicts_free(&verdicts);
    study_free(study);
}
