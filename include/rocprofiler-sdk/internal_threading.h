/* The library's own threads. Buffers share one callback thread unless they are assigned another. */
#pragma once

#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*rocprofiler_internal_thread_library_cb_t)(rocprofiler_runtime_library_t library, void *data);

typedef struct rocprofiler_callback_thread_t {
    uint64_t handle;
} rocprofiler_callback_thread_t;

/* Both hooks run on the creating thread, around each creation; either may be NULL. `libs` is a mask of
 * rocprofiler_runtime_library_t, and 0 means all. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_at_internal_thread_create(
    rocprofiler_internal_thread_library_cb_t precreate, rocprofiler_internal_thread_library_cb_t postcreate,
    int libs, void *data);

/* Call it no later than the tool's `initialize`. */
ROCPROFILER_API rocprofiler_status_t
rocprofiler_create_callback_thread(rocprofiler_callback_thread_t *cb_thread_id);

/* Moves a buffer's callback to that thread. Gives THREAD_NOT_FOUND or BUFFER_NOT_FOUND. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_assign_callback_thread(
    rocprofiler_buffer_id_t buffer_id, rocprofiler_callback_thread_t cb_thread_id);

#ifdef __cplusplus
}
#endif
