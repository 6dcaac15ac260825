#pragma once

#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

ROCPROFILER_API rocprofiler_status_t rocprofiler_load_counter_definition(const char *yaml, size_t size,
                                                                         rocprofiler_counter_flag_t flags);

#ifdef __cplusplus
}
#endif
