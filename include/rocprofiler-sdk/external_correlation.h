/* External correlation ids: a value of the tool's own in each record, to tie it to the tool's own events. */
#pragma once

#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rocprofiler_external_correlation_id_request_kind_t ROCPROFILER_OPEN_ENUM {
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_NONE,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_HSA_CORE_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_HSA_AMD_EXT_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_HSA_IMAGE_EXT_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_HSA_FINALIZE_EXT_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_HIP_RUNTIME_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_HIP_COMPILER_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MARKER_CORE_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MARKER_CONTROL_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MARKER_NAME_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_SCRATCH_MEMORY,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_RCCL_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_OMPT,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_ALLOCATION,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_ROCDECODE_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_ROCJPEG_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MARKER_CORE_RANGE_API,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_LAST,
} rocprofiler_external_correlation_id_request_kind_t;

/* Returns 0 after setting `*external_corr_id_value`, or anything else to use the thread's pushed id. */
typedef int (*rocprofiler_external_correlation_id_request_cb_t)(
    rocprofiler_thread_id_t thread_id, rocprofiler_context_id_t context_id,
    rocprofiler_external_correlation_id_request_kind_t kind, rocprofiler_tracing_operation_t operation,
    uint64_t internal_corr_id_value, rocprofiler_user_data_t *external_corr_id_value, void *data);

/* Asks `callback` for the id as each operation of these kinds begins. An empty list of kinds means all. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_configure_external_correlation_id_request_service(
    rocprofiler_context_id_t context_id, const rocprofiler_external_correlation_id_request_kind_t *kinds,
    size_t kinds_count, rocprofiler_external_correlation_id_request_cb_t callback, void *callback_args);

/* The name is in static storage. Either `name` or `name_len` may be NULL. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_external_correlation_id_request_kind_name(
    rocprofiler_external_correlation_id_request_kind_t kind, const char **name, uint64_t *name_len);

/* Each thread has a stack in each context. What is on top goes into the records of what the thread does
 * next. A thread whose stack is empty uses the main thread's. */
ROCPROFILER_API rocprofiler_status_t
rocprofiler_push_external_correlation_id(rocprofiler_context_id_t context, rocprofiler_thread_id_t tid,
                                         rocprofiler_user_data_t external_correlation_id);

/* Stores the id that it removed, unless `external_correlation_id` is NULL. */
ROCPROFILER_API rocprofiler_status_t
rocprofiler_pop_external_correlation_id(rocprofiler_context_id_t context, rocprofiler_thread_id_t tid,
                                        rocprofiler_user_data_t *external_correlation_id);

#ifdef __cplusplus
}
#endif
