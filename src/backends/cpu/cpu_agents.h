#pragma once

#include "backends/agent_set.h"

struct cpu_model {
    char name[128];
    uint32_t family, max_mhz; /* 0 where the system does not say */
};

void cpu_model_read(struct cpu_model *model);

/* Fills in what every CPU agent has, given its cpu_cores_count. The agent borrows the model's name. */
void cpu_agent_describe(rocprofiler_agent_v0_t *agent, const struct cpu_model *model);

/* Adds one agent for all the processors. */
void cpu_agents_discover(struct agent_set *set);

/* For tools that look only at GPUs: each processor becomes a compute unit that runs one work-item. */
void cpu_agent_pose_as_gpu(rocprofiler_agent_v0_t *agent);
