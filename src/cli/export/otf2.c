/* One OTF2 archive for Vampir and its kin, with every process. */
#include "cli/export/timeline/timeline.h"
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

int export_otf2(struct export_job *job, struct error *error)
{
    if (!job->summary->has_records) /* readers refuse an archive with no location */
        return 0;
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
