#pragma once

#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

ROCPROFILER_API rocprofiler_status_t
rocprofiler_create_counter_config(rocprofiler_agent_id_t agent_id, rocprofiler_counter_id_t *counters_list,
                                  size_t counters_count, rocprofiler_counter_config_id_t *config_id);

ROCPROFILER_API rocprofiler_status_t
rocprofiler_destroy_counter_config(rocprofiler_counter_config_id_t config_id);

#ifdef __cplusplus
}
#endif
