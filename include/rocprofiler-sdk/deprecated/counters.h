/* Older queries, whose answers rocprofiler_counter_info_v1_t now holds. */
#pragma once

#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The array lasts only for the call. */
typedef rocprofiler_status_t (*rocprofiler_available_dimensions_cb_t)(
    rocprofiler_counter_id_t id, const rocprofiler_counter_record_dimension_info_t *dim_info, size_t num_dims,
    void *user_data);

/* Calls `info_cb` once, with all the counter's dimensions. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_iterate_counter_dimensions(
    rocprofiler_counter_id_t id, rocprofiler_available_dimensions_cb_t info_cb, void *user_data);

/* How many records one reading of the counter gives. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_counter_instance_count(
    rocprofiler_agent_id_t agent_id, rocprofiler_counter_id_t counter_id, size_t *instance_count);

#ifdef __cplusplus
}
#endif
