/* The options and variables of rocprofv3 that have nothing to act on here. Each is accepted, and says why. */
#pragma once

#include "cli/options.h"

struct option_group idle_options(void);

void idle_options_remark(bool as_rocprofv3);
