/* Finds out whether counters can be used. Private to src/counters, and needs the lock. */
#pragma once

#include "counters/catalogue.h"

/* The counter of that name, unchecked, adding it if the vendor makes it on demand. */
struct counter *catalogue_resolve(struct catalogue *catalogue, const char *name, struct error *error);

/* Checks a counter and all that it uses, once each. Fills in its steps, shape and rank, or its problem.
 * Fails only if memory runs out. */
int counter_check(struct counter *counter, struct error *error);

/* The source's answer, refused if instance ids cannot hold it. */
int counter_lay_out(const struct counter *counter, const rocprofiler_agent_v0_t *agent,
                    struct counter_layout *layout, struct error *error);
