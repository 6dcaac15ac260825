/* A counter config is a list of counters to collect together on one agent. */
#pragma once

#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Repeats are dropped. If `*config_id` already names a config, the new one has that one's counters too.
 * Gives AGENT_NOT_FOUND, COUNTER_NOT_FOUND, METRIC_NOT_VALID_FOR_AGENT, or EXCEEDS_HW_LIMIT for counters
 * that cannot be collected together even in several passes; wavetap/counters.h is about those. */
ROCPROFILER_API rocprofiler_status_t
rocprofiler_create_counter_config(rocprofiler_agent_id_t agent_id, rocprofiler_counter_id_t *counters_list,
                                  size_t counters_count, rocprofiler_counter_config_id_t *config_id);

/* The id is no longer valid afterwards. */
ROCPROFILER_API rocprofiler_status_t
rocprofiler_destroy_counter_config(rocprofiler_counter_config_id_t config_id);

#ifdef __cplusplus
}
#endif
