/* Buffers gather records and hand them to a tool in batches, on a thread of the library's. */
#pragma once

#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gets one or more records, which last until it returns. `drop_count` is the total that the buffer has
 * ever dropped. Writers that have room carry on while it runs. It must not flush its own buffer. */
typedef void (*rocprofiler_buffer_tracing_cb_t)(rocprofiler_context_id_t context,
                                                rocprofiler_buffer_id_t buffer_id,
                                                rocprofiler_record_header_t **headers, size_t num_headers,
                                                void *data, uint64_t drop_count);

/* `size` is rounded up to whole pages. The callback runs whenever `watermark` bytes of payload have
 * gathered: 0 asks for every record at once, and more than `size` for none until a flush. Every record
 * that is dropped, under any policy, is counted. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_create_buffer(
    rocprofiler_context_id_t context, size_t size, size_t watermark, rocprofiler_buffer_policy_t policy,
    rocprofiler_buffer_tracing_cb_t callback, void *callback_data, rocprofiler_buffer_id_t *buffer_id);

/* Does not flush. Gives BUFFER_BUSY while the buffer is being written or flushed. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_destroy_buffer(rocprofiler_buffer_id_t buffer_id);

/* Returns when the callback has had every record so far, device work that has finished included. Call it from
 * the tool's `finalize`, since nothing else delivers the last records. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_flush_buffer(rocprofiler_buffer_id_t buffer_id);

#ifdef __cplusplus
}
#endif
