/* Each program here makes the SDK calls of one outside tool, in that tool's order, around some OpenCL work.
 */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
#include "../opencl/rig.h"
#ifdef __cplusplus
}
#endif

#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#define ok(call) require((call) == ROCPROFILER_STATUS_SUCCESS)

/* Defines `name`, with the type of rocprofiler_configure. */
#define DEFINE_CONFIGURE(name, initialize)                                                           \
    rocprofiler_tool_configure_result_t *name(uint32_t version, const char *runtime_version,         \
                                              uint32_t priority, rocprofiler_client_id_t *client_id) \
    {                                                                                                \
        static rocprofiler_tool_configure_result_t result = {sizeof result, initialize};             \
        return &result;                                                                              \
    }

/* For a client that opens the SDK with dlopen, into `sdk`. */
#define SDK(name) ((__typeof__(&rocprofiler_##name))symbol_of(sdk, "rocprofiler_" #name))
void *symbol_of(void *library, const char *name);
