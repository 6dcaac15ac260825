/* HIP's two tables of functions, as it hands them to rocprofiler-register. */
#pragma once

#include <hip_call_lists.h>
#include <rocprofiler-sdk/hip.h>

#define HIP_FUNCTION(domain, name, role, type, result, parameters, ...) type(*name) parameters;

/* `size` counts bytes: an older release has only the first functions, and a newer one more. */
struct hip_runtime_table {
    size_t size;
    HIP_RUNTIME_API_CALLS(HIP_FUNCTION)
};

struct hip_compiler_table {
    size_t size;
    HIP_COMPILER_API_CALLS(HIP_FUNCTION)
};
