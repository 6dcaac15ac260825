/* Linux's perf events, each opened once for every processor. */
#pragma once

#include "backends/device_counting.h"

/* A hardware counter's block names its kind of event, and its `event` is perf's config. -1 for no such block.
 */
int perf_event_type(const char *block);

/* Whether this machine's processor has the event, though this user may not be allowed it. */
bool perf_event_exists(const struct counter *counter);

/* Some events of one process; see device_options.process. Thread-safe. */
struct perf_events;

struct perf_events *perf_events_create(pid_t process);
void perf_events_free(struct perf_events *events);

/* Those of this process. They stay open, so that they follow every thread that starts later. */
struct perf_events *perf_events_of_self(void);

/* These give 0 or a device_status. An event counts from its first start to its last stop. */
int perf_events_open(struct perf_events *events, const struct counter_pass *pass, struct error *error);
int perf_events_start(struct perf_events *events, const struct counter_pass *pass, struct error *error);
void perf_events_stop(struct perf_events *events, const struct counter_pass *pass);

/* Adds `sign` times each count to its place in `raw`, so that two calls give a difference. */
int perf_events_add(struct perf_events *events, const struct counter_pass *pass, double sign, double *raw,
                    struct error *error);
