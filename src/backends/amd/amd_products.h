/* What KFD's topology does not say about a GPU. ROCm asks libdrm, which has to open the device. */
#pragma once

#include <rocprofiler-sdk/agent.h>

struct amd_product {
    char architecture[16]; /* such as "gfx90a"; empty if unknown */
    char name[96];
    uint32_t family; /* AMDGPU_FAMILY_*, or 0 */
};

/* Goes by the agent's gfx_target_version, device id and PCI address. */
void amd_product_identify(const rocprofiler_agent_v0_t *agent, struct amd_product *product);
