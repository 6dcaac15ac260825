/* Records ranges and marks, and knows which ranges are open when work is launched. */
#pragma once

#include "inject/recorder/recording.h"

#include <wavetap/sdk.h>

/* A position packs kernel_record's `scope` and `range` into the external correlation id of a launch. */
#define POSITION(scope, range) ((uint64_t)(scope) << 32 | (uint32_t)(range))
#define POSITION_SCOPE(position) ((position) >> 32)
#define POSITION_RANGE(position) ((uint32_t)(position))

uint64_t scope_with_capture(struct recorder_thread *thread, uint64_t scope,
                            const wavetap_captured_range_t *range);

/* The ranges open at a launch and, inside them, those in which a graph's node was made. */
static inline uint64_t scope_of_work(struct recorder_thread *thread, uint64_t position,
                                     const wavetap_work_details_t *details)
{
    const uint64_t scope = POSITION_SCOPE(position);
    return unlikely(details->captured_in) ? scope_with_capture(thread, scope, details->captured_in) : scope;
}

/* Asks for the marker services on `context`. */
void markers_record(rocprofiler_context_id_t context);
