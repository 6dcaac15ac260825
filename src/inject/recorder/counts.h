/* Records the counters of each chosen launch. */
#pragma once

#include <wavetap/sdk.h>

void counts_read_settings(void);

/* Asks for dispatch counting on `context`, if any counter is wanted. `constant_context` should never stop. */
void counts_record(rocprofiler_context_id_t context, rocprofiler_context_id_t constant_context);
