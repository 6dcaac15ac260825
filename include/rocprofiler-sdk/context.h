#pragma once

#include <rocprofiler-sdk/fwd.h>

#define ROCPROFILER_CONTEXT_NONE ROCPROFILER_HANDLE_LITERAL(rocprofiler_context_id_t, 0)

#ifdef __cplusplus
extern "C" {
#endif

ROCPROFILER_API rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *context_id);

ROCPROFILER_API rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context_id);

ROCPROFILER_API rocprofiler_status_t rocprofiler_stop_context(rocprofiler_context_id_t context_id);

ROCPROFILER_API rocprofiler_status_t rocprofiler_context_is_active(rocprofiler_context_id_t context_id,
                                                                   int *status);

ROCPROFILER_API rocprofiler_status_t rocprofiler_context_is_valid(rocprofiler_context_id_t context_id,
                                                                  int *status);

#ifdef __cplusplus
}
#endif
