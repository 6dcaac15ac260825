/* What the rest of the SDK tells the PC sampling service. */
#pragma once

#include "inject/sdk/contexts.h"

/* The tracers of contexts that sample. Fixed once sdk_start has returned. */
extern uint16_t pc_sampling_tracers;

static inline bool context_samples_pcs(const struct context *context)
{
    return context->tracer && pc_sampling_tracers & tracer_bit(context->tracer);
}

/* Starts and stops each sampler to match its context, and reads those that run. */
void pc_sampling_serve(bool fully);

void pc_sampling_after_fork(void);
