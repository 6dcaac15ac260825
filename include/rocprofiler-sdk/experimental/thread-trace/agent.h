/* Thread trace of everything that runs on an agent while a context is active. */
#pragma once

#include <rocprofiler-sdk/experimental/thread-trace/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The trace is delivered when the context stops. Parameters that are left out take their defaults. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_configure_device_thread_trace_service(
    rocprofiler_context_id_t context_id, rocprofiler_agent_id_t agent_id,
    rocprofiler_thread_trace_parameter_t *parameters, size_t num_parameters,
    rocprofiler_thread_trace_shader_data_callback_t shader_callback,
    rocprofiler_user_data_t callback_userdata);

#ifdef __cplusplus
}
#endif
