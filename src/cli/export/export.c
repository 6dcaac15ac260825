#include "cli/export/export.h"

#include "base/file.h"
#include "base/must.h"
#include "cli/export/job.h"
#include "cli/report/report.h"
#include "cli/verb.h"

#include <signal.h>

static const struct format {
    const char *name, *other_name;
    int (*write)(struct export_job *job, struct error *error);
} known_formats[] = {
    {"csv", NULL, export_csv},
    {"pftrace", "perfetto", export_perfetto},
};

static bool is_named(const char *word, size_t size, const char *name)
{
    return name && strlen(name) == size && strncasecmp(word, name, size) == 0;
}

static int find_format(const char *word, size_t size, struct error *error)
{
    char choices[256] = "";
    for (size_t i = 0, used = 0; i < COUNT_OF(known_formats); i++) {
        if (is_named(word, size, known_formats[i].name) || is_named(word, size, known_formats[i].other_name))
            return (int)i;
        used += (size_t)snprintf(choices + used, sizeof choices - used, " %s", known_formats[i].name);
    }
    return error_set(error, "unknown format '%.*s'; the formats are:%s", (int)MIN(size, 100), word, choices);
}

/* Sets a bit for each format named. */
static int choose_formats(const word_list *words, uint64_t *chosen, struct error *error)
{
    static const char separators[] = ", \t";
    *chosen = 0;
    array_for_each(word, words) {
        for (const char *rest = *word; *(rest += strspn(rest, separators));
             rest += strcspn(rest, separators)) {
            const int index = find_format(rest, strcspn(rest, separators), error);
            if (index < 0)
                return -1;
            *chosen |= UINT64_C(1) << index;
        }
    }
    return words->count && !*chosen ? find_format("", 0, error) : 0;
}

int export_check_formats(const word_list *formats, struct error *error)
{
    uint64_t chosen;
    return choose_formats(formats, &chosen, error);
}

struct output *export_create_file(struct export_job *job, const char *suffix, struct error *error)
{
    free(job->last_path);
    job->last_path =
        must(asprintf(&job->last_path, "%s_%s", job->prefix, suffix) < 0 ? NULL : job->last_path);
    job->file_count++;
    return output_create(job->last_path, error);
}

void export_show_progress(struct export_job *job, uint64_t pending)
{
    progress_update(&job->progress, job->summary->trace->scanned_bytes - job->scanned_before - pending);
}

static int write_format(const struct format *format, const struct summary *summary, const char *prefix,
                        struct error *error)
{
    char label[64];
    snprintf(label, sizeof label, "writing %s", format->name);
    struct export_job job = {.summary = summary,
                             .prefix = prefix,
                             .progress = progress_start(label, summary->trace->size),
                             .scanned_before = summary->trace->scanned_bytes};
    /* A file-size limit is then an error like a full disk, and leaves no part of a file behind. */
    const sighandler_t on_size_limit = signal(SIGXFSZ, SIG_IGN);
    const int status = format->write(&job, error);
    signal(SIGXFSZ, on_size_limit);
    progress_finish(&job.progress);
    if (status == 0 && job.file_count == 1)
        say("wrote %s", job.last_path);
    else if (status == 0 && job.file_count)
        say("wrote %zu files, %s_*.%s", job.file_count, prefix, format->name);
    free(job.last_path);
    return status;
}

static int export_to(const struct summary *summary, const word_list *formats, const char *folder,
                     const char *name, struct error *error)
{
    uint64_t chosen;
    if (choose_formats(formats, &chosen, error) < 0)
        return -1;
    char *prefix;
    folder = *folder ? folder : ".";
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    prefix = must(asprintf(&prefix, "%s%s%s", folder, slash, name) < 0 ? NULL : prefix);

    /* As with rocprofv3, the name may hold folders too. */
    char *parent = must(strndup(prefix, (size_t)(strrchr(prefix, '/') + 1 - prefix)));
    int status = folder_create(parent, error);
    for_each_bit(index, chosen)
        if (status == 0)
            status = write_format(&known_formats[index], summary, prefix, error);
    free(parent);
    free(prefix);
    return status;
}

int export_beside(const struct summary *summary, const word_list *formats, const char *folder,
                  const char *name, struct error *error)
{
    char *path = realpath(summary->trace->path, NULL);
    if (!path)
        return error_set_errno(error, "cannot find %s", summary->trace->path);
    char *stem = strrchr(path, '/'), *extension = strrchr(stem, '.');
    if (extension && extension > stem + 1 && strcmp(extension, ".wavetap") == 0)
        *extension = '\0';
    *stem++ = '\0';
    const int status = export_to(summary, formats, folder ?: (*path ? path : "/"), name ?: stem, error);
    free(path);
    return status;
}
