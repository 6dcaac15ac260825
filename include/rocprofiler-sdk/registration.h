#pragma once

#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rocprofiler_client_id_t {
    size_t size;
    const char *name;
    const uint32_t handle;
} rocprofiler_client_id_t;

typedef void (*rocprofiler_client_finalize_t)(rocprofiler_client_id_t client_id);
typedef int (*rocprofiler_tool_initialize_t)(rocprofiler_client_finalize_t finalize_func, void *tool_data);
typedef void (*rocprofiler_tool_finalize_t)(void *tool_data);

typedef struct rocprofiler_tool_configure_result_t {
    size_t size;
    rocprofiler_tool_initialize_t initialize;
    rocprofiler_tool_finalize_t finalize;
    void *tool_data;
} rocprofiler_tool_configure_result_t;

typedef rocprofiler_tool_configure_result_t *(*rocprofiler_configure_func_t)(
    uint32_t version, const char *runtime_version, uint32_t priority, rocprofiler_client_id_t *client_id);

ROCPROFILER_API rocprofiler_status_t rocprofiler_is_initialized(int *status);

ROCPROFILER_API rocprofiler_status_t rocprofiler_is_finalized(int *status);

ROCPROFILER_API rocprofiler_tool_configure_result_t *
rocprofiler_configure(uint32_t version, const char *runtime_version, uint32_t priority,
                      rocprofiler_client_id_t *client_id);

ROCPROFILER_API rocprofiler_status_t rocprofiler_force_configure(rocprofiler_configure_func_t configure_func);

#ifdef __cplusplus
}
#endif
