/* Records API calls and what the device did. */
#pragma once

#include <wavetap/sdk.h>

/* Asks for the services that `recorded`, a mask of `enum recorded`, needs. */
void activity_record(rocprofiler_context_id_t context, unsigned recorded);
