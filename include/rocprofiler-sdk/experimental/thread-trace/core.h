/* What both thread-trace services share. */
#pragma once

#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rocprofiler_thread_trace_parameter_type_t {
    ROCPROFILER_THREAD_TRACE_PARAMETER_TARGET_CU, /* the compute unit, or WGP, to trace in detail */
    ROCPROFILER_THREAD_TRACE_PARAMETER_SHADER_ENGINE_MASK,
    ROCPROFILER_THREAD_TRACE_PARAMETER_BUFFER_SIZE,       /* bytes */
    ROCPROFILER_THREAD_TRACE_PARAMETER_SIMD_SELECT,       /* a mask on gfx9, an index on later GPUs */
    ROCPROFILER_THREAD_TRACE_PARAMETER_PERFCOUNTERS_CTRL, /* the counters' period, 1 to 32; gfx9 only */
    ROCPROFILER_THREAD_TRACE_PARAMETER_PERFCOUNTER,       /* takes counter_id and simd_mask */
    ROCPROFILER_THREAD_TRACE_PARAMETER_SERIALIZE_ALL,     /* also run untraced kernels one at a time */
    ROCPROFILER_THREAD_TRACE_PARAMETER_LAST,
} rocprofiler_thread_trace_parameter_type_t;

typedef struct rocprofiler_thread_trace_parameter_t {
    rocprofiler_thread_trace_parameter_type_t type;
    union {
        uint64_t value;
        struct {
            rocprofiler_counter_id_t counter_id;
            uint64_t simd_mask : 4;
        };
    };
} rocprofiler_thread_trace_parameter_t;

/* Gets one shader engine's raw trace, which lasts until it returns. rocprofiler_trace_decode reads it. */
typedef void (*rocprofiler_thread_trace_shader_data_callback_t)(rocprofiler_agent_id_t agent,
                                                                int64_t shader_engine_id, void *data,
                                                                size_t data_size,
                                                                rocprofiler_user_data_t userdata);

#ifdef __cplusplus
}
#endif
