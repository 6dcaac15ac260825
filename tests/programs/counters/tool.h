/* A tool that checks the SDK's counting from inside a program. Usage: counting_tool CASE */
#pragma once

#include "known_faults.h"

#include <rocprofiler-sdk/rocprofiler.h>
#include <wavetap/counters.h>

#include <string.h>

#define ok(call) require((call) == ROCPROFILER_STATUS_SUCCESS)
#define refuses(call, status) require((call) == ROCPROFILER_STATUS_ERROR_##status)

extern rocprofiler_agent_id_t cpu;

/* Starts the SDK, with `set_up` as the tool's initialisation. */
void tool_start(void (*set_up)(void));

rocprofiler_counter_id_t counter_named(const char *name);
rocprofiler_status_t derive(const char *name, const char *expression, rocprofiler_counter_id_t *id);

/* `names` ends in NULL. */
rocprofiler_counter_config_id_t config_of(const char *const *names);

/* The sum of one counter's records; -1 if it has none. */
double total_of(const rocprofiler_counter_record_t *records, size_t count, const char *name);

void check_catalogue(void), check_definitions(void);
void check_device(void), check_device_limit(void);
void check_callback(void), check_buffer(void), check_rotation(void), check_program_passes(void);
