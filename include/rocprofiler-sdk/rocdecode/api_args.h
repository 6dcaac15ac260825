/* The arguments and result of a rocDecode call. The arguments' union has its size, but not its members. */
#pragma once

#include <stdint.h>

/* An empty struct would differ in size between C and C++. */
typedef struct rocprofiler_rocdecode_api_no_args {
    char empty;
} rocprofiler_rocdecode_api_no_args;

typedef union rocprofiler_rocdecode_api_retval_t {
    uint64_t uint64_t_retval;
    int32_t rocDecStatus_retval;
    const char *const_charp_retval;
} rocprofiler_rocdecode_api_retval_t;

typedef union rocprofiler_rocdecode_api_args_t {
    uint64_t opaque[5];
} rocprofiler_rocdecode_api_args_t;
