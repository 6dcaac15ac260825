/* What the v2 library's files share. */
#pragma once

#include "inject/v2/bridge.h"

#include <rocprofiler/v2/rocprofiler.h>

/* Whether the program is between rocprofiler_initialize and rocprofiler_finalize. */
bool library_is_initialized(void);

/* Sessions of both kinds, buffers and filters share one series of numbers, from 1. */
uint64_t library_next_id(void);

rocprofiler_status_t status_from_bridge(enum bridge_status status);

bool kernel_session_exists(rocprofiler_session_id_t id);
void kernel_sessions_destroy_all(void);
