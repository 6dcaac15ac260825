/* Counting everything that a device does, with samples taken when the tool asks. */
#pragma once

#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Chooses what to count. It works only inside the callback that was given it. */
typedef rocprofiler_status_t (*rocprofiler_device_counting_agent_cb_t)(
    rocprofiler_context_id_t context_id, rocprofiler_counter_config_id_t config_id);

/* Runs each time the context starts. An agent for which it sets no config is not counted. */
typedef void (*rocprofiler_device_counting_service_cb_t)(rocprofiler_context_id_t context_id,
                                                         rocprofiler_agent_id_t agent_id,
                                                         rocprofiler_device_counting_agent_cb_t set_config,
                                                         void *user_data);

typedef rocprofiler_device_counting_agent_cb_t rocprofiler_agent_set_profile_callback_t;

/* Once for each agent in a context. A `buffer_id` of 0 means that samples go only to the caller's array. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_configure_device_counting_service(
    rocprofiler_context_id_t context_id, rocprofiler_buffer_id_t buffer_id, rocprofiler_agent_id_t agent_id,
    rocprofiler_device_counting_service_cb_t cb, void *user_data);

/* Reads the totals since the context last started, into the buffer and into `output_records`, which may be
 * NULL. `*rec_count` is the array's capacity going in and the number of records coming out; if it was too
 * small, nothing is copied and the status is OUT_OF_RESOURCES.
 *
 * With ASYNC it returns at once, and takes no array. Gives CONTEXT_NOT_STARTED, or HSA_NOT_LOADED until
 * the agent's runtime has started. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_sample_device_counting_service(
    rocprofiler_context_id_t context_id, rocprofiler_user_data_t user_data, rocprofiler_counter_flag_t flags,
    rocprofiler_counter_record_t *output_records, size_t *rec_count);

#ifdef __cplusplus
}
#endif
