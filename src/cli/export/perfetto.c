/* One file for ui.perfetto.dev, with every process. */
#include "cli/export/timeline/timeline.h"
#include "formats/perfetto_writer.h"

/* As instants at the start, on a track of their own. */
static void write_gaps(const struct summary *summary, struct canvas *canvas)
{
    if (!summary->gaps.all.count)
        return;
    const canvas_track track =
        canvas_add_track(canvas, TRACK_OF_SLICES, .name = "wavetap: notes and what is missing");
    array_for_each(gap, &summary->gaps.all) {
        const canvas_name category = canvas_intern(canvas, gap->kind == GAP_NOTE ? "note" : "missing");
        canvas->put_instant(canvas, &(struct canvas_event){track, summary->span.start,
                                                           canvas_intern(canvas, gap->text), category});
    }
}

int export_perfetto(struct export_job *job, struct error *error)
{
    struct output *out = export_create_file(job, "results.pftrace", error);
    if (!out)
        return -1;
    struct canvas *canvas = perfetto_create(out);
    write_gaps(job->summary, canvas);
    const int status = timeline_write(job, canvas, error);
    perfetto_free(canvas);
    if (status < 0) {
        output_abandon(out);
        return -1;
    }
    return output_close(out, error);
}
