/* A device allows one sampler, so that is a process of its own, which the first client starts and which ends
 * with the last. It samples every client's counters, at the shortest interval that any asks for. */
#pragma once

#include "sampler/address.h"

/* `listener` is bound to the address of the agent and process. Returns when no client is left. */
int sampler_serve(const rocprofiler_agent_v0_t *agent, pid_t process, int listener, struct error *error);
