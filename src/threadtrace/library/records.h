#pragma once

#include "threadtrace/program.h"

#include <rocprofiler-sdk/experimental/thread-trace/trace_decoder.h>

/* Decodes a trace into rocprofiler-sdk's records: its generation first, each wave as it ends, the small
 * records in batches, and last what is missing. */
rocprofiler_status_t records_deliver(const void *trace, size_t size, struct att_program *program,
                                     rocprofiler_thread_trace_decoder_callback_t callback, void *context);
