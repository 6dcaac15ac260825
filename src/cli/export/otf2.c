/* One OTF2 archive for Vampir and its kin, with every process. */
#include "cli/export/timeline/timeline.h"
#include "cli/verb.h"
#include "formats/otf2/otf2_writer.h"

#ifdef WAVETAP_HAS_OTF2

static char *describe(const struct summary *summary)
{
    char *text;
    size_t size;
    FILE *stream = must(open_memstream(&text, &size));
    array_for_each(gap, &summary->gaps.all)
        fprintf(stream, "%s: %s. ", gap->kind == GAP_NOTE ? "Note" : "Missing", gap->text);
    fclose(stream);
    return text;
}

static bool has_slices(const struct summary *summary)
{
    return summary->kernels.all.count || summary->copies.all.count || summary->allocations.all.count ||
           summary->scratch.all.count || summary->calls.all.count || summary->ranges.all.count ||
           summary->marks.all.count;
}

int export_otf2(struct export_job *job, struct error *error)
{
    if (!has_slices(job->summary)) { /* readers refuse an archive with no location */
        remark("no OTF2 archive is written, since it would be empty");
        return 0;
    }
    char *path = must_format("%s_results", job->prefix), *description = describe(job->summary);
    struct canvas *canvas = otf2_create(path, description, error);
    free(description);
    free(path);
    if (!canvas)
        return -1;
    const int status = timeline_write(job, canvas, error);
    return otf2_close(canvas, status < 0 ? &(struct error){0} : error) < 0 ? -1 : status;
}

#endif
