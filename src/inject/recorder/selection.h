/* Which launches to look at closely: by the kernel's name, the launch's number and the ranges around it. */
#pragma once

#include <wavetap/sdk.h>

#include <stdbool.h>

void selection_read_settings(void);

/* Follows the markers on `context`, which should never stop, if the selection depends on them. */
void selection_start(rocprofiler_context_id_t context);

/* Call once for each launch, on its thread. */
bool selection_takes(rocprofiler_kernel_id_t kernel);
