#pragma once

typedef enum rocprofiler_scratch_alloc_flag_t {
    ROCPROFILER_SCRATCH_ALLOC_FLAG_NONE,
    ROCPROFILER_SCRATCH_ALLOC_FLAG_USE_ONCE,
    ROCPROFILER_SCRATCH_ALLOC_FLAG_ALT,
} rocprofiler_scratch_alloc_flag_t;
