/* ROCr's agents, each with the SDK's. ROCr renumbers what ROCR_VISIBLE_DEVICES or a container hides, and a
 * GPU's partitions share its UUID, so GPUs are matched by the driver's id. */
#pragma once

#include "backends/amd/hsa_api.h"

enum { MAX_POOLS = 8 };

struct hsa_device {
    hsa_agent_t handle;
    const rocprofiler_agent_v0_t *agent;
    bool is_cpu;
    hsa_amd_memory_pool_t pools[MAX_POOLS];
    size_t pool_count;
};

/* Call each time ROCr starts. The devices then stay as they are until it shuts down. */
void hsa_devices_find(void);
void hsa_devices_forget(void);

/* Both give NULL for one that is unknown. */
const struct hsa_device *hsa_device_of_handle(hsa_agent_t handle);
const struct hsa_device *hsa_device_of_pool(uint64_t pool_or_region);
