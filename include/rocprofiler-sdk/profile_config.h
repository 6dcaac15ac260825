#pragma once

#include <rocprofiler-sdk/deprecated/profile_config.h>
