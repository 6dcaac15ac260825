/* What the counter examples share. */
#pragma once

#include <rocprofiler-sdk/rocprofiler.h>
#include <wavetap/counters.h>

#include <stdio.h>
#include <stdlib.h>

static inline void check(rocprofiler_status_t status)
{
    if (status == ROCPROFILER_STATUS_SUCCESS)
        return;
    fprintf(stderr, "%s. %s\n", rocprofiler_get_status_string(status), wavetap_counter_error());
    exit(EXIT_FAILURE);
}

struct search {
    const char *name;
    rocprofiler_agent_id_t agent;
    rocprofiler_counter_id_t counter;
};

static inline rocprofiler_status_t search_agents(rocprofiler_agent_version_t version, const void **agents,
                                                 size_t count, void *data)
{
    struct search *search = data;
    for (size_t i = 0; i < count; i++) {
        search->agent = ((const rocprofiler_agent_v0_t *)agents[i])->id;
        if (wavetap_find_counter(search->agent, search->name, &search->counter) == ROCPROFILER_STATUS_SUCCESS)
            return ROCPROFILER_STATUS_SUCCESS;
    }
    return ROCPROFILER_STATUS_ERROR_COUNTER_NOT_FOUND;
}

/* The first agent that has a counter of this name. */
static inline struct search find_counter(const char *name)
{
    struct search search = {name};
    check(rocprofiler_query_available_agents(ROCPROFILER_AGENT_INFO_VERSION_0, search_agents,
                                             sizeof(rocprofiler_agent_v0_t), &search));
    return search;
}
