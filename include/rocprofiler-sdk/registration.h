/* How a tool starts and ends.
 *
 * Tools are found in this order: the one given to rocprofiler_force_configure, the libraries listed in
 * ROCP_TOOL_LIBRARIES, and whatever else in the process defines rocprofiler_configure. Every tool is
 * configured before any is initialised. Contexts, buffers and services can be set up only during
 * `initialize`, and later give CONFIGURATION_LOCKED. */
#pragma once

#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rocprofiler_client_id_t {
    size_t size;
    const char *name; /* for the tool to set */
    const uint32_t handle;
} rocprofiler_client_id_t;

/* Finalises the tool now, rather than at exit. */
typedef void (*rocprofiler_client_finalize_t)(rocprofiler_client_id_t client_id);

/* Sets up the tool's contexts, buffers and services. What it returns is ignored. */
typedef int (*rocprofiler_tool_initialize_t)(rocprofiler_client_finalize_t finalize_func, void *tool_data);

/* Runs once, after the tool's contexts have stopped. It should flush the tool's buffers. */
typedef void (*rocprofiler_tool_finalize_t)(void *tool_data);

typedef struct rocprofiler_tool_configure_result_t {
    size_t size;
    rocprofiler_tool_initialize_t initialize;
    rocprofiler_tool_finalize_t finalize;
    void *tool_data;
} rocprofiler_tool_configure_result_t;

/* The type of rocprofiler_configure. */
typedef rocprofiler_tool_configure_result_t *(*rocprofiler_configure_func_t)(
    uint32_t version, const char *runtime_version, uint32_t priority, rocprofiler_client_id_t *client_id);

/* Sets `*status` to 0 if initialisation has not begun, -1 while it is under way, and 1 once it is done. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_is_initialized(int *status);

/* The same for finalisation. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_is_finalized(int *status);

/* The tool defines this. It returns NULL to stay out, or a result, which is copied. `version` is the
 * library's ROCPROFILER_VERSION, and `priority` is the number of tools found before this one. */
ROCPROFILER_API rocprofiler_tool_configure_result_t *
rocprofiler_configure(uint32_t version, const char *runtime_version, uint32_t priority,
                      rocprofiler_client_id_t *client_id);

/* Adds a tool, and initialises every tool before it returns. Gives CONFIGURATION_LOCKED once
 * initialisation has begun. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_force_configure(rocprofiler_configure_func_t configure_func);

#ifdef __cplusplus
}
#endif
