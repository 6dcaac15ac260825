#include "analysis/meetings.h"

#include "base/must.h"

#include <string.h>
#include <sys/param.h>

enum exchange_kind exchange_of_kernel(const char *name)
{
    static const char *const marks[] = {"ncclDevKernel", "ncclKernel", "ncclSymDevKernel", "rccl_main_kernel",
                                        "mscclKernel"};
    static const char *const meetings[] = {"_AllReduce", "_AllGather", "_ReduceScatter"};
    bool communicates = false;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        communicates |= strstr(name, marks[i]) != NULL;
    for (size_t i = 0; communicates && i < COUNT_OF(meetings); i++) {
        if (strstr(name, meetings[i]))
            return MEETING;
    }
    return communicates ? EXCHANGE : NO_EXCHANGE;
}

enum exchange_kind exchange_of_range(const char *name)
{
    static const char *const meetings[] = {"MPI_Barrier", "MPI_Allreduce", "MPI_Allgather", "MPI_Alltoall"};
    for (size_t i = 0; i < COUNT_OF(meetings); i++) {
        if (strcasecmp(name, meetings[i]) == 0)
            return MEETING;
    }
    return strncmp(name, "MPI_", strlen("MPI_")) == 0 ? EXCHANGE : NO_EXCHANGE;
}

void meetings_add(struct meetings *of_rank, size_t series, uint64_t start, uint64_t end)
{
    struct meeting_series *own = must(array_reach(&of_rank->series, series));
    *must(array_push(&own->all)) = (struct meeting){start, end};
}

size_t meeting_series_shared(const struct meeting_series *left, const struct meeting_series *right)
{
    const struct meeting_series *shorter = left->all.count < right->all.count ? left : right;
    const bool counts_agree = left->all.count == right->all.count || shorter->may_go_on;
    return counts_agree && !left->is_unsound && !right->is_unsound ? shorter->all.count : 0;
}

static int compare_arrivals(const void *left, const void *right)
{
    const uint64_t a = ((const struct meeting *)left)->last_arrival,
                   b = ((const struct meeting *)right)->last_arrival;
    return COMPARE(a, b);
}

static void series_merge(struct meeting_series *into, const struct meeting_series *from)
{
    into->all.count = meeting_series_shared(into, from);
    into->may_go_on |= from->may_go_on;
    for (size_t i = 0; i < into->all.count; i++) {
        struct meeting *meeting = &into->all.items[i];
        meeting->last_arrival = MAX(meeting->last_arrival, from->all.items[i].last_arrival);
        meeting->first_departure = MIN(meeting->first_departure, from->all.items[i].first_departure);
        into->is_unsound |= meeting->last_arrival > meeting->first_departure;
    }
}

void meetings_merge(struct meetings *of_host, struct meetings *of_rank, bool was_cut)
{
    array_for_each(series, &of_rank->series) {
        array_sort(&series->all, compare_arrivals);
        series->may_go_on = was_cut;
    }
    if (!of_host->ranks++) {
        of_host->series = of_rank->series;
        *of_rank = (struct meetings){0};
        return;
    }
    for (size_t i = 0; i < of_host->series.count; i++)
        series_merge(&of_host->series.items[i], must(array_reach(&of_rank->series, i)));
    meetings_free(of_rank);
}

void meetings_free(struct meetings *meetings)
{
    array_for_each(series, &meetings->series)
        array_free(&series->all);
    array_free(&meetings->series);
    meetings->ranks = 0;
}
