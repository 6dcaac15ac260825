/* What the rest of the SDK tells the thread-trace services. */
#pragma once

#include "inject/sdk/contexts.h"

/* The tracers of contexts that trace dispatches. Fixed once sdk_start has returned. */
extern uint16_t thread_trace_tracers;

/* After a context has started or stopped. Stopping delivers its device traces. */
void thread_trace_follow(const struct context *context, bool active);
