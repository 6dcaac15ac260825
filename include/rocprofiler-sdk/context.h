/* A context is a group of services that start and stop together. Up to 16 may have tracing services. */
#pragma once

#include <rocprofiler-sdk/fwd.h>

#define ROCPROFILER_CONTEXT_NONE ROCPROFILER_HANDLE_LITERAL(rocprofiler_context_id_t, 0)

#ifdef __cplusplus
extern "C" {
#endif

/* `*context_id` must be zero beforehand (CONTEXT_ID_NOT_ZERO). A context begins stopped and is never
 * destroyed. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *context_id);

/* May be called at any time until finalisation. Starting an active context succeeds. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context_id);

/* Gives CONTEXT_NOT_FOUND for a context that is not active. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_stop_context(rocprofiler_context_id_t context_id);

/* Sets `*status` to 1 if the context is started, and otherwise to 0. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_context_is_active(rocprofiler_context_id_t context_id,
                                                                   int *status);

/* Sets `*status` to 1 if the context exists and can be started, and otherwise to 0. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_context_is_valid(rocprofiler_context_id_t context_id,
                                                                  int *status);

#ifdef __cplusplus
}
#endif
