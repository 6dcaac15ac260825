/* The counters that wavetap itself defines. Adding them needs the lock. */
#pragma once

#include "counters/catalogue.h"

/* The agent's properties, such as simd_count, that mean something in the catalogue's family. */
int constants_add(struct catalogue *catalogue, struct error *error);
double constant_value(const struct counter *constant, const rocprofiler_agent_v0_t *agent);

/* Adds those of portable.def that the catalogue's counters can give, and that it does not define itself.
 * Call it after all other definitions. */
void portable_add(struct catalogue *catalogue);
bool portable_exists(const char *name);
