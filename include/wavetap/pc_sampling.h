/* wavetap's additions to PC sampling. */
#pragma once

#include <rocprofiler-sdk/pc_sampling.h>
#include <wavetap/sdk.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Samples that found the same thing. NVIDIA's hardware gives only such totals, with no dispatch or wave. */
typedef struct wavetap_pc_samples_t {
    rocprofiler_pc_sampling_record_stochastic_v0_t base; /* by host trap, only the fields of that record */
    rocprofiler_agent_id_t agent_id;
    uint64_t count;
    const char *stall_reason; /* the vendor's own, finer than the snapshot's, in static storage; or NULL */
} wavetap_pc_samples_t;

typedef void (*wavetap_pc_samples_cb_t)(const wavetap_pc_samples_t *samples, void *data);

/* As rocprofiler_configure_pc_sampling_service, with a callback in place of the buffer. It may be called on
 * any thread. */
WAVETAP_API rocprofiler_status_t wavetap_configure_callback_pc_sampling_service(
    rocprofiler_context_id_t context_id, rocprofiler_agent_id_t agent_id,
    rocprofiler_pc_sampling_method_t method, rocprofiler_pc_sampling_unit_t unit, uint64_t interval,
    wavetap_pc_samples_cb_t callback, void *data);

#ifdef __cplusplus
}
#endif
