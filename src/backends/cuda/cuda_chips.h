/* What follows from an NVIDIA GPU's compute capability. */
#pragma once

#include "backends/agent_set.h"

/* An agent, with room for what it points to. */
struct cuda_description {
    struct agent agent;
    int major, minor; /* the compute capability; 0 if unknown */
    char product_name[96], model_name[32];
    rocprofiler_agent_mem_bank_t memory;
};

/* Given the capability, product_name, memory, device_id and cu_count, fills in the rest of the agent. */
void cuda_description_complete(struct cuda_description *device);

/* How many CUDA cores a multiprocessor has; 0 for a capability that is not known. */
uint32_t cuda_cores_per_multiprocessor(int major, int minor);

/* The chip, such as "GH100", if only one has this capability; or else NULL. */
const char *cuda_only_chip(int major, int minor);
