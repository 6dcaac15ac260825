#pragma once

#include <stdint.h>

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
