#pragma once

#include <rocprofiler-sdk/foreign/hip.h>

#include <stdint.h>

typedef struct rocprofiler_hip_api_no_args {
    char empty;
} rocprofiler_hip_api_no_args;

typedef union rocprofiler_hip_api_retval_t {
    uint64_t uint64_t_retval;
    int int_retval;
    const char *const_charp_retval;
    hipError_t hipError_t_retval;
    hipChannelFormatDesc hipChannelFormatDesc_retval;
    void **voidpp_retval;
} rocprofiler_hip_api_retval_t;

typedef union rocprofiler_hip_api_args_t {
    uint64_t opaque[11];
} rocprofiler_hip_api_args_t;
