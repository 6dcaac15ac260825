/* Keeps watch on every device, for `top` and `serve`. A sampler that fails is tried again later. */
#pragma once

#include "sampler/client.h"
#include "sampler/gauges.h"

/* A count, or a level times nanoseconds, over the nanoseconds in which it was sampled. */
struct counter_total {
    double sum, ns;
};

struct watched_device {
    struct sampler_client client;
    struct error fault; /* why it has no counters now; empty if it has */
    uint64_t retry_time, gaps;
    struct counter_total totals[MAX_SAMPLED_COUNTERS], at_refresh[MAX_SAMPLED_COUNTERS];

    /* As of the last refresh. */
    double recent[MAX_SAMPLED_COUNTERS]; /* a level's mean, or a count for each second; NaN if not sampled */
    struct gauges gauges;
};

struct monitor {
    ARRAY(struct watched_device) devices;
};

/* With no names, each device has its usual counters. Fails for a name that no device can sample. */
int monitor_start(struct monitor *monitor, char *const *names, size_t name_count, struct error *error);

/* Takes samples until `deadline`, or until `other` (which may be -1) can be read. */
void monitor_wait(struct monitor *monitor, uint64_t deadline, int other);

void monitor_refresh(struct monitor *monitor);
void monitor_stop(struct monitor *monitor);

static inline bool watched_is_level(const struct watched_device *device, size_t counter)
{
    return device->client.welcome.levels >> counter & 1;
}
