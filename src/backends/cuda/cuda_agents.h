/* NVIDIA's GPUs. They are found through NVML, since starting the CUDA driver would leave a program's
 * forked children unable to use it. None of this needs CUDA's headers. */
#pragma once

#include "backends/device_list.h"

/* Adds each card, or each instance of a card that MIG has split. Adds nothing without NVML. */
void cuda_agents_discover(struct agent_set *set);

/* The GPUs that CUDA would see if it started now. */
void cuda_agents_list_for_cuda(const struct agent_set *set, struct device_list *list);
