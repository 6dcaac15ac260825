/* All that libwavetap-decoder.so exports: the SDK's decoder functions, as one table. */
#pragma once

#include <rocprofiler-sdk/experimental/thread-trace/trace_decoder.h>

#define DECODER_LIBRARY "libwavetap-decoder.so"

struct decoder_functions {
    rocprofiler_status_t (*create)(uint64_t *handle);
    void (*destroy)(uint64_t handle);
    rocprofiler_status_t (*load)(uint64_t handle, uint64_t id, uint64_t address, uint64_t span,
                                 const void *image, uint64_t size);
    rocprofiler_status_t (*unload)(uint64_t handle, uint64_t id);
    rocprofiler_status_t (*decode)(uint64_t handle, rocprofiler_thread_trace_decoder_callback_t callback,
                                   const void *trace, uint64_t size, void *context);
};
