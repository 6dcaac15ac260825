/* Counter definitions of the tool's own. */
#pragma once

#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Replaces the definitions with this YAML text, or with APPEND_DEFINITION adds to them. Call it before
 * anything else asks about counters. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_load_counter_definition(const char *yaml, size_t size,
                                                                         rocprofiler_counter_flag_t flags);

#ifdef __cplusplus
}
#endif
