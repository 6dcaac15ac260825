/* The rocprofiler-sdk 1.0 interface, as wavetap implements it. A tool also includes registration.h, which
 * says how one starts.
 *
 * Comments name statuses without their ROCPROFILER_STATUS_ERROR_ prefix. A struct that begins with `size`
 * may grow at its end: read only the fields that `size` covers. */
#pragma once

#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/buffer.h>
#include <rocprofiler-sdk/buffer_tracing.h>
#include <rocprofiler-sdk/callback_tracing.h>
#include <rocprofiler-sdk/context.h>
#include <rocprofiler-sdk/counter_config.h>
#include <rocprofiler-sdk/counters.h>
#include <rocprofiler-sdk/deprecated/profile_config.h>
#include <rocprofiler-sdk/device_counting_service.h>
#include <rocprofiler-sdk/dispatch_counting_service.h>
#include <rocprofiler-sdk/external_correlation.h>
#include <rocprofiler-sdk/fwd.h>
#include <rocprofiler-sdk/intercept_table.h>
#include <rocprofiler-sdk/internal_threading.h>
#include <rocprofiler-sdk/pc_sampling.h>
#include <rocprofiler-sdk/spm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the interface that the loaded library implements. Any pointer may be NULL. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_get_version(uint32_t *major, uint32_t *minor,
                                                             uint32_t *patch);

/* The same, as one struct. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_get_version_triplet(rocprofiler_version_triplet_t *info);

/* The time now, on the clock that every record uses. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t *ts);

/* The calling thread's id, as records give it. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_get_thread_id(rocprofiler_thread_id_t *tid);

/* The constant's name, in static storage. */
ROCPROFILER_API const char *rocprofiler_get_status_name(rocprofiler_status_t status);

/* What the status means, in static storage. */
ROCPROFILER_API const char *rocprofiler_get_status_string(rocprofiler_status_t status);

#ifdef __cplusplus
}
#endif
