/* OpenMP's tool interface, for a tool that defines ompt_start_tool itself and wants these events too. */
#pragma once

#include <rocprofiler-sdk/fwd.h>
#include <rocprofiler-sdk/ompt/api_args.h>
#include <rocprofiler-sdk/ompt/api_id.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets `*status` to 0 if initialisation has not begun, -1 while it is under way, and 1 once it is done. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_ompt_is_initialized(int *status);

/* The same for finalisation. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_ompt_is_finalized(int *status);

/* Call it from the tool's own ompt_start_tool, and return what it gives. */
ROCPROFILER_API ompt_start_tool_result_t *rocprofiler_ompt_start_tool(unsigned int omp_version,
                                                                      const char *runtime_version);

#ifdef __cplusplus
}
#endif
