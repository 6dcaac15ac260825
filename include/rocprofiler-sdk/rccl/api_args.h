/* The arguments and result of an RCCL call. The arguments' union has its size, but not its members. */
#pragma once

#include <stdint.h>

/* An empty struct would differ in size between C and C++. */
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
