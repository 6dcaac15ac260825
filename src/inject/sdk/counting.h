/* What the files about counters share, and what the rest of the SDK tells them. */
#pragma once

#include "backends/catalogues.h"
#include "inject/sdk/contexts.h"

#include <wavetap/counters.h>

/* This thread's place for what wavetap_counter_error gives. */
struct error *counter_error(void);

/* NULL for a config that is unknown or destroyed. Plans last as long as the process. */
const struct counter_plan *config_plan(rocprofiler_counter_config_id_t id);

/* The tracers of contexts that have dispatch counting. Fixed once sdk_start has returned. */
extern uint16_t counting_tracers;

/* Under sdk_lock. False if another context's dispatch counting is active. */
bool dispatch_counting_set_active(struct context *context, bool active);

void dispatch_counting_note_times(const wavetap_dispatch_data_t *data);

/* After the back ends have polled or drained. */
void dispatch_counting_poll(bool draining);
void dispatch_counting_after_fork(void);

/* HSA_NOT_LOADED leaves the service waiting for the runtime; any other failure leaves it stopped. */
rocprofiler_status_t device_counting_start(struct context *context);
void device_counting_stop(struct context *context);
void device_counting_poll(void);
void device_counting_after_fork(void);
