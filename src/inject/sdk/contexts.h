/* A context is a set of services that start and stop together. */
#pragma once

#include "inject/sdk/tools.h"
#include "inject/sdk/tracers.h"

enum { MAX_CONTEXTS = 1024 };

struct context {
    rocprofiler_context_id_t id;
    const struct tool *owner;
    struct tracer *tracer;                      /* NULL until it has a tracing service */
    struct dispatch_service *dispatch_counting; /* it has at most one of these two */
    struct device_service *device_counting;
    atomic_bool active;
};

/* NULL for an unknown id. */
struct context *context_find(rocprofiler_context_id_t id);

/* Finds a context that may still be given services. */
rocprofiler_status_t context_to_configure(rocprofiler_context_id_t id, struct context **context);

uint16_t contexts_tracers_of(const struct tool *tool);
void contexts_stop_all_of(const struct tool *tool);

/* After this the tool hears nothing, not even of calls and work that began while it was active. */
void contexts_silence_all_of(const struct tool *tool);
