#pragma once

#include <rocprofiler-sdk/fwd.h>
#include <rocprofiler-sdk/ompt/api_args.h>
#include <rocprofiler-sdk/ompt/api_id.h>

#ifdef __cplusplus
extern "C" {
#endif

ROCPROFILER_API rocprofiler_status_t rocprofiler_ompt_is_initialized(int *status);

ROCPROFILER_API rocprofiler_status_t rocprofiler_ompt_is_finalized(int *status);

ROCPROFILER_API ompt_start_tool_result_t *rocprofiler_ompt_start_tool(unsigned int omp_version,
                                                                      const char *runtime_version);

#ifdef __cplusplus
}
#endif
