#pragma once

#include <stdint.h>

typedef struct rocprofiler_rccl_api_no_args {
    char empty;
} rocprofiler_rccl_api_no_args;

typedef union rocprofiler_rccl_api_retval_t {
    int32_t ncclResult_t_retval;
    const char *const_charp_retval;
} rocprofiler_rccl_api_retval_t;

typedef union rocprofiler_rccl_api_args_t {
    uint64_t opaque[19];
} rocprofiler_rccl_api_args_t;
