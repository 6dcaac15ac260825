/* Deals counters out into passes that a device can sample, to be taken in turn. */
#pragma once

#include "backends/device_counting.h"

struct scheduled_counter {
    char *name;
    const struct counter *counter;
    size_t pass;
    bool is_level; /* two intervals' values are averaged, not added */
};

/* Start with `{agent}`. */
struct schedule {
    const rocprofiler_agent_v0_t *agent;
    ARRAY(struct scheduled_counter) counters;
    ARRAY(struct counter_plan *) passes;
};

/* Does nothing for a name that it has. Fails for one that cannot be sampled, even alone. */
int schedule_add(struct schedule *schedule, const char *name, struct error *error);

/* The name's position in `counters`, or -1. */
ssize_t schedule_find(const struct schedule *schedule, const char *name);

/* Fills one value for each counter, over all its instances: NaN for those of other passes. */
void schedule_read(const struct schedule *schedule, size_t pass, const double *plan_values, double *values);

uint64_t schedule_usual_interval(const struct schedule *schedule);

void schedule_free(struct schedule *schedule);

/* The counters that tell whether work is bound by memory or by arithmetic, ending in NULL. An agent may lack
 * some. */
const char *const *usual_sampled_counters(const rocprofiler_agent_v0_t *agent);
