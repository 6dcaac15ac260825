/* Prints every agent's counters, with their dimensions. */
#include "example.h"

static rocprofiler_status_t print_counters(rocprofiler_agent_id_t agent, rocprofiler_counter_id_t *counters,
                                           size_t count, void *data)
{
    for (size_t i = 0; i < count; i++) {
        rocprofiler_counter_info_v1_t info;
        check(rocprofiler_query_counter_info(counters[i], ROCPROFILER_COUNTER_INFO_VERSION_1, &info));
        printf("  %s", info.name);
        for (size_t axis = 0; axis < info.dimensions_count; axis++)
            printf(" %s[%zu]", info.dimensions[axis]->name, info.dimensions[axis]->instance_size);
        printf(": %s\n", info.description);
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

static rocprofiler_status_t print_agents(rocprofiler_agent_version_t version, const void **agents,
                                         size_t count, void *data)
{
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_agent_v0_t *agent = agents[i];
        puts(agent->product_name);
        if (rocprofiler_iterate_agent_supported_counters(agent->id, print_counters, NULL))
            printf("  none: %s\n", wavetap_counter_error());
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

int main(void)
{
    check(rocprofiler_query_available_agents(ROCPROFILER_AGENT_INFO_VERSION_0, print_agents,
                                             sizeof(rocprofiler_agent_v0_t), NULL));
    return EXIT_SUCCESS;
}
