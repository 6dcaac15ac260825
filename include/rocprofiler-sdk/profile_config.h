/* The older name of counter_config.h. */
#pragma once

#include <rocprofiler-sdk/deprecated/profile_config.h>
