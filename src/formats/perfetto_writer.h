/* Writes Perfetto's protobuf trace format as it goes. Memory grows only with the distinct names.
 *
 * Events may be written in any order of time. Perfetto sorts them, keeps the written order of those with
 * equal times, and lets each end close the innermost open slice of its track. So the slices of one track
 * must nest, and where times are equal the caller writes ends before beginnings and outer slices first. */
#pragma once

#include "base/output.h"

struct perfetto_writer;

/* Both count from 1; 0 means none. */
typedef uint64_t perfetto_track;
typedef uint32_t perfetto_name;

enum perfetto_type { PERFETTO_UNSIGNED, PERFETTO_SIGNED, PERFETTO_REAL, PERFETTO_ADDRESS, PERFETTO_TEXT };

struct perfetto_argument {
    perfetto_name name;
    enum perfetto_type type;
    union {
        uint64_t number; /* UNSIGNED or ADDRESS */
        int64_t signed_number;
        double real;
        perfetto_name text;
    };
};

struct perfetto_event {
    perfetto_track track;
    uint64_t time;
    perfetto_name name, category;
    const struct perfetto_argument *arguments;
    size_t argument_count;
    /* An arrow joins the event that starts a flow to the later one that ends it. Ids are not 0. */
    const uint64_t *started_flows;
    size_t started_flow_count;
    uint64_t ended_flow;
};

/* `out` stays the caller's, to close after perfetto_free. */
struct perfetto_writer *perfetto_create(struct output *out);
void perfetto_free(struct perfetto_writer *writer);

/* The same text gives the same name. Any bytes will do. */
perfetto_name perfetto_intern(struct perfetto_writer *writer, const char *text);

/* A thread's `name` may be NULL. */
perfetto_track perfetto_add_process(struct perfetto_writer *writer, uint32_t pid, const char *name);
perfetto_track perfetto_add_thread(struct perfetto_writer *writer, uint32_t pid, uint64_t thread,
                                   const char *name);

/* `parent` may be 0. Under a track made by this function, children are shown in order of `rank`.
 * The viewer draws siblings of one name as the rows of one track. */
perfetto_track perfetto_add_track(struct perfetto_writer *writer, perfetto_track parent, const char *name,
                                  uint32_t rank);

/* `unit` is "ns", "count", "bytes" or any other label, or NULL. */
perfetto_track perfetto_add_counter(struct perfetto_writer *writer, perfetto_track parent, const char *name,
                                    const char *unit);

void perfetto_begin_slice(struct perfetto_writer *writer, const struct perfetto_event *event);
void perfetto_end_slice(struct perfetto_writer *writer, perfetto_track track, uint64_t time);
void perfetto_put_instant(struct perfetto_writer *writer, const struct perfetto_event *event);
void perfetto_put_count(struct perfetto_writer *writer, perfetto_track counter, uint64_t time, int64_t value);
void perfetto_put_real(struct perfetto_writer *writer, perfetto_track counter, uint64_t time, double value);
