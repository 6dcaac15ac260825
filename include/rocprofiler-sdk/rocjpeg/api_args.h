#pragma once

#include <stdint.h>

typedef struct rocprofiler_rocjpeg_api_no_args {
    char empty;
} rocprofiler_rocjpeg_api_no_args;

typedef union rocprofiler_rocjpeg_api_retval_t {
    int32_t rocJpegStatus_retval;
    const char *const_charp_retval;
} rocprofiler_rocjpeg_api_retval_t;

typedef union rocprofiler_rocjpeg_api_args_t {
    uint64_t opaque[6];
} rocprofiler_rocjpeg_api_args_t;
