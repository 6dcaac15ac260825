/* Counting one kernel dispatch at a time. A context cannot mix this with device counting or PC sampling,
 * and only one such context may be active. */
#pragma once

#include <rocprofiler-sdk/counter_config.h>
#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rocprofiler_dispatch_counting_service_data_t {
    uint64_t size;
    rocprofiler_async_correlation_id_t correlation_id;
    rocprofiler_timestamp_t start_timestamp; /* both times are known only once it has run */
    rocprofiler_timestamp_t end_timestamp;
    rocprofiler_kernel_dispatch_info_t dispatch_info;
} rocprofiler_dispatch_counting_service_data_t;

/* Comes before a dispatch's values in a buffer. They may continue in the next batch. */
typedef struct rocprofiler_dispatch_counting_service_record_t {
    uint64_t size;
    uint64_t num_records; /* how many values follow */
    rocprofiler_async_correlation_id_t correlation_id;
    rocprofiler_timestamp_t start_timestamp;
    rocprofiler_timestamp_t end_timestamp;
    rocprofiler_kernel_dispatch_info_t dispatch_info;
} rocprofiler_dispatch_counting_service_record_t;

/* Runs before each dispatch, which is counted only if this sets `*config`. `*user_data` comes back with
 * the values. */
typedef void (*rocprofiler_dispatch_counting_service_cb_t)(
    rocprofiler_dispatch_counting_service_data_t dispatch_data, rocprofiler_counter_config_id_t *config,
    rocprofiler_user_data_t *user_data, void *callback_data_args);

/* Gets all of one dispatch's values, which last until it returns. */
typedef void (*rocprofiler_dispatch_counting_record_cb_t)(
    rocprofiler_dispatch_counting_service_data_t dispatch_data, rocprofiler_counter_record_t *record_data,
    size_t record_count, rocprofiler_user_data_t user_data, void *callback_data_args);

/* Values go to the buffer. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_configure_buffer_dispatch_counting_service(
    rocprofiler_context_id_t context_id, rocprofiler_buffer_id_t buffer_id,
    rocprofiler_dispatch_counting_service_cb_t callback, void *callback_data_args);

/* Values go to `record_callback`. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_configure_callback_dispatch_counting_service(
    rocprofiler_context_id_t context_id, rocprofiler_dispatch_counting_service_cb_t dispatch_callback,
    void *dispatch_callback_args, rocprofiler_dispatch_counting_record_cb_t record_callback,
    void *record_callback_args);

#ifdef __cplusplus
}
#endif
