/* OpenMP's events: ompt.c meets the runtime, and ompt_events.c takes each event to the tools. */
#pragma once

#include "backends/backend.h"

extern const struct backend ompt_backend;

/* As the OpenMP standard numbers them, with 0 for an event that has no duration. */
enum endpoint { ENDPOINT_NONE, ENDPOINT_BEGIN, ENDPOINT_END };

void ompt_event(int operation, int endpoint, rocprofiler_callback_tracing_ompt_data_t *data);

struct ompt_scope;
void ompt_scopes_free(struct ompt_scope *outermost);
