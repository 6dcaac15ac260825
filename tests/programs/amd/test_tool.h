/* What the SDK tools in this folder share. Each prints one line for each thing that it hears. */
#pragma once

#include "base/macros.h"

#include <rocprofiler-sdk/rocprofiler.h>
#include <wavetap/sdk.h>

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) assert((call) == ROCPROFILER_STATUS_SUCCESS)

#define TOOL(initialize, finalize)                                                                 \
    rocprofiler_tool_configure_result_t *rocprofiler_configure(                                    \
        uint32_t version, const char *text, uint32_t priority, rocprofiler_client_id_t *id)        \
    {                                                                                              \
        static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize}; \
        return &result;                                                                            \
    }

struct gpus {
    const rocprofiler_agent_v0_t *all[16];
    size_t count;
};

static inline rocprofiler_status_t gpus_keep(rocprofiler_agent_version_t version, const void **agents,
                                             size_t count, void *found)
{
    struct gpus *gpus = found;
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_agent_v0_t *agent = agents[i];
        if (agent->type == ROCPROFILER_AGENT_TYPE_GPU && agent->gpu_id)
            gpus->all[gpus->count++] = agent;
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

static inline struct gpus gpus_list(void)
{
    struct gpus gpus = {0};
    CHECK(rocprofiler_query_available_agents(ROCPROFILER_AGENT_INFO_VERSION_0, gpus_keep,
                                             sizeof(rocprofiler_agent_v0_t), &gpus));
    return gpus;
}
