#include "cli/export/csv_files.h"

#include <stdio.h>

static void add_row(struct tally *tally, const char *name, const struct statistics *time)
{
    const size_t index = tally_reach(tally, name);
    tally_merge(&tally->rows.items[index], time);
}

static void add_rows(struct tally *tally, const struct tally *from)
{
    array_for_each(row, &from->rows)
        add_row(tally, row->name, &row->time);
}

static void add_operations(struct tally *tally, const struct tally *from, const struct operation_name *names,
                           size_t count)
{
    array_for_each(row, &from->rows)
        for (size_t i = 0; i < count; i++)
            if (strcmp(row->name, names[i].label) == 0)
                add_row(tally, names[i].constant, &row->time);
}

/* Finishes and frees the tally, and gives its sum in `all`. An empty one gets no file. */
static int write_tally(struct export_job *job, const char *stem, struct tally *tally, struct statistics *all,
                       struct error *error)
{
    tally_finish(tally);
    *all = tally->all;
    char suffix[64];
    snprintf(suffix, sizeof suffix, "%s_stats.csv", stem);
    struct csv_writer csv = {.out = all->count ? export_create_file(job, suffix, error) : NULL};
    if (!csv.out) {
        tally_free(tally);
        return all->count ? -1 : 0;
    }
    csv_put_header(&csv, "Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev");
    array_for_each(row, &tally->rows) {
        csv_put_text(&csv, row->name);
        csv_put_unsigned(&csv, row->time.count);
        csv_put_unsigned(&csv, row->time.total);
        csv_put_statistic(&csv, statistics_mean(&row->time));
        csv_put_percentage(&csv, all->total ? 100 * (double)row->time.total / (double)all->total : 0);
        csv_put_unsigned(&csv, row->time.min);
        csv_put_unsigned(&csv, row->time.max);
        csv_put_statistic(&csv, statistics_deviation(&row->time));
        csv_end_row(&csv);
    }
    tally_free(tally);
    return output_close(csv.out, error);
}

static struct tally tally_of_file(struct csv_files *files, size_t index)
{
    const struct summary *summary = files->job->summary;
    struct tally tally = {0};
    if (index == CSV_KERNELS)
        add_rows(&tally, &summary->kernels);
    if (index == CSV_COPIES)
        add_operations(&tally, &summary->copies, copy_names, COUNT_OF(copy_names));
    if (index == CSV_ALLOCATIONS)
        add_operations(&tally, &summary->allocations, allocation_names, COUNT_OF(allocation_names));
    if (index == CSV_MARKERS) {
        add_rows(&tally, &summary->ranges);
        add_rows(&tally, &summary->marks);
    }
    array_for_each(row, &summary->calls.rows)
        if (csv_files_find_api(files, row->call.domain) == index)
            add_row(&tally, row->name, &row->time);
    return tally;
}

int csv_write_statistics(struct csv_files *files, struct error *error)
{
    struct tally domains = {0};
    struct statistics all;
    for (size_t i = 0; i < files->count; i++) {
        struct tally tally = tally_of_file(files, i);
        if (write_tally(files->job, files->all[i].stem, &tally, &all, error) < 0) {
            tally_free(&domains);
            return -1;
        }
        add_row(&domains, files->all[i].domain, &all);
    }
    return write_tally(files->job, "domain", &domains, &all, error);
}
