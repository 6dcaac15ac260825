/* Records PC samples, and keeps the code that the launcher needs to say what they hit. */
#pragma once

#include <rocprofiler-sdk/fwd.h>

void pc_samples_read_settings(void);
void pc_samples_record(rocprofiler_context_id_t context);
