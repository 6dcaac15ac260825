/* The arguments and result of a ROCTx call. The member to read is the one named after the operation. */
#pragma once

#include <rocprofiler-sdk-roctx/types.h>

#include <stdint.h>

/* An empty struct would differ in size between C and C++. */
typedef struct rocprofiler_marker_api_no_args {
    char empty;
} rocprofiler_marker_api_no_args;

typedef union rocprofiler_marker_api_retval_t {
    int32_t int32_t_retval;
    int64_t int64_t_retval;
    roctx_range_id_t roctx_range_id_t_retval;
} rocprofiler_marker_api_retval_t;

typedef union rocprofiler_marker_api_args_t {
    struct {
        const char *message;
    } roctxMarkA;
    struct {
        const char *message;
    } roctxRangePushA;
    struct {
        rocprofiler_marker_api_no_args no_args;
    } roctxRangePop;
    struct {
        const char *message;
    } roctxRangeStartA;
    struct {
        roctx_range_id_t id;
    } roctxRangeStop;
    struct {
        roctx_thread_id_t *tid;
    } roctxGetThreadId;
    struct {
        roctx_thread_id_t tid;
    } roctxProfilerPause;
    struct {
        roctx_thread_id_t tid;
    } roctxProfilerResume;
    struct {
        const char *name;
    } roctxNameOsThread;
    struct {
        const char *name;
        const struct hsa_agent_s *agent;
    } roctxNameHsaAgent;
    struct {
        const char *name;
        int device_id;
    } roctxNameHipDevice;
    struct {
        const char *name;
        const struct ihipStream_t *stream;
    } roctxNameHipStream;
    struct {
        const char *message;
    } roctxThreadRangeA;
    struct {
        const char *message;
    } roctxProcessRangeA;
} rocprofiler_marker_api_args_t;
