/* How a queue's scratch memory was allocated. */
#pragma once

typedef enum rocprofiler_scratch_alloc_flag_t {
    ROCPROFILER_SCRATCH_ALLOC_FLAG_NONE,
    ROCPROFILER_SCRATCH_ALLOC_FLAG_USE_ONCE, /* for a single dispatch */
    ROCPROFILER_SCRATCH_ALLOC_FLAG_ALT,      /* from the alternate area */
} rocprofiler_scratch_alloc_flag_t;
