/* Writes raw thread traces, and the code objects that they need, under rocprofv3's file names. */
#pragma once

#include <rocprofiler-sdk/fwd.h>

void thread_traces_read_settings(void);

/* Traces while `context` is active. `constant_context` never stops. */
void thread_traces_record(rocprofiler_context_id_t context, rocprofiler_context_id_t constant_context);
