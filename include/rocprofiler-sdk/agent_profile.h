/* The older name of device_counting_service.h. */
#pragma once

#include <rocprofiler-sdk/device_counting_service.h>
