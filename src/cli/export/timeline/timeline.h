/* One process on Perfetto's timeline. A scan fills the sorters, since lanes need their slices in order;
 * then the threads, the streams and the memory counters are each written from theirs. */
#pragma once

#include "cli/export/job.h"
#include "formats/perfetto_writer.h"

/* Sorts by start, then the longer first, then the one begun first. */
struct host_event {
    uint64_t start, inverted_duration, correlation, kind, definition, thread;
};

enum host_kind { HOST_CALL, HOST_RANGE, HOST_UNFINISHED_RANGE, HOST_MARK };
#define THREAD_OF_PROCESS UINT64_MAX /* for a range that belongs to no thread */

/* A kernel, a copy or a fill. */
struct device_event {
    uint64_t start, duration, correlation, ordinal, is_copy;
    uint64_t agent, stream, queue, scope, range, graph, graph_node;
    union {
        struct {
            uint64_t symbol, dispatch, grid[3], workgroup[3], lds_bytes, scratch_bytes;
        } kernel;
        struct {
            uint64_t direction, bytes;
        } copy;
    };
};

struct range_link {
    uint64_t range, parent;
};

/* The names of categories and arguments. */
struct timeline_words {
    perfetto_name call, range, mark, kernel, copy, device_range;
    perfetto_name correlation, unfinished, dispatch, grid_x, grid_y, grid_z, workgroup_x, workgroup_y,
        workgroup_z, lds_bytes, scratch_bytes, graph, graph_node, bytes;
};

struct timeline {
    struct export_job *job;
    struct perfetto_writer *writer;
    const struct timeline_words *words;
    const struct trace_process *process;
    perfetto_track track;

    /* Events name agents, symbols, functions and scopes by index, as these arrays do. 0 until first used. */
    perfetto_track *device_tracks;
    perfetto_name *symbol_names, *function_names, *scope_names;

    struct sorter *host_events, *device_events, *range_links, *memory_changes;
    struct map extra_flows; /* by correlation id: the last ordinal of a call that submitted several things */
    uint64_t last_correlation;
    uint64_t scan_start, event_count, written_count;
};

int timeline_write(struct export_job *job, struct perfetto_writer *writer, struct trace_process *process,
                   struct error *error);

/* The rest is for its parts. */

void timeline_write_threads(struct timeline *timeline);
void timeline_write_streams(struct timeline *timeline);

perfetto_track timeline_device_track(struct timeline *timeline, size_t agent);
perfetto_name timeline_scope_name(struct timeline *timeline, size_t scope);
void timeline_count_written(struct timeline *timeline);

/* A flow has one end, so a call that submits several things starts a flow for each ordinal. */
uint64_t timeline_flow(const struct timeline *timeline, uint64_t correlation, uint64_t ordinal);

static inline uint64_t correlation_key(uint64_t correlation)
{
    return correlation & INT64_MAX;
}
