/* Records ranges and marks, and knows which ranges are open when work is launched. */
#pragma once

#include <wavetap/sdk.h>

/* A position packs kernel_record's `scope` and `range` into the external correlation id of a launch. */
#define POSITION(scope, range) ((uint64_t)(scope) << 32 | (uint32_t)(range))
#define POSITION_SCOPE(position) ((position) >> 32)
#define POSITION_RANGE(position) ((uint32_t)(position))

/* Asks for the marker services on `context`. */
void markers_record(rocprofiler_context_id_t context);
