/* Linux's perf events, each opened once for every processor. */
#pragma once

#include "backends/device_counting.h"

/* A hardware counter's block names its kind of event, and its `event` is perf's config. -1 for no such block.
 */
int perf_event_type(const char *block);

/* Whether this machine's processor has the event, though this user may not be allowed it. */
bool perf_event_exists(const struct counter *counter);

/* One event of one thread, and of the threads that it starts, on one processor. */
struct perf_probe {
    int descriptor;
    uint32_t instance;
    uint64_t id; /* tells our descriptor from one that the program has reused */
};

struct perf_probe perf_probe_adopt(int descriptor, uint32_t instance);
bool perf_probe_is_ours(const struct perf_probe *probe);

typedef ARRAY(pid_t) thread_list;

/* `process` is as in device_options. */
int perf_list_threads(pid_t process, thread_list *threads, struct error *error);

/* Refuses so many descriptors that the program would not keep most of its own. */
int perf_check_room(size_t needed, struct error *error);

/* Some events of one process; see device_options.process. Thread-safe. */
struct perf_events;

/* Another process's stay open for the next user: new ones would miss the children that it has by then. */
struct perf_events *perf_events_take(pid_t process);
void perf_events_release(struct perf_events *events);

/* Those of this process. They stay open, so that they follow every thread that starts later. */
struct perf_events *perf_events_of_self(void);

/* These give 0 or a device_status. An event counts from its first start to its last stop. */
int perf_events_open(struct perf_events *events, const struct counter_pass *pass, struct error *error);
int perf_events_start(struct perf_events *events, const struct counter_pass *pass, struct error *error);
void perf_events_stop(struct perf_events *events, const struct counter_pass *pass);

/* Adds `sign` times each count to its place in `raw`, so that two calls give a difference. */
int perf_events_add(struct perf_events *events, const struct counter_pass *pass, double sign, double *raw,
                    struct error *error);
