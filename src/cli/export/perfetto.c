/* One file for ui.perfetto.dev, with every process. */
#include "cli/export/timeline/timeline.h"

/* As instants at the start, on a track of their own. */
static void write_gaps(const struct summary *summary, struct perfetto_writer *writer)
{
    if (!summary->gaps.all.count)
        return;
    uint64_t start = 0;
    array_for_each(process, &summary->trace->processes)
        start = start ?: process->start;
    const perfetto_track track = perfetto_add_track(writer, 0, "wavetap: notes and what is missing", 0);
    array_for_each(gap, &summary->gaps.all) {
        const perfetto_name category = perfetto_intern(writer, gap->kind == GAP_NOTE ? "note" : "missing");
        perfetto_put_instant(
            writer, &(struct perfetto_event){track, start, perfetto_intern(writer, gap->text), category});
    }
}

int export_perfetto(struct export_job *job, struct error *error)
{
    struct output *out = export_create_file(job, "results.pftrace", error);
    if (!out)
        return -1;
    struct perfetto_writer *writer = perfetto_create(out);
    write_gaps(job->summary, writer);
    int status = 0;
    array_for_each(process, &job->summary->trace->processes)
        if (status == 0 && !process->unreadable)
            status = timeline_write(job, writer, process, error);
    perfetto_free(writer);
    if (status < 0) {
        output_abandon(out);
        return -1;
    }
    return output_close(out, error);
}
