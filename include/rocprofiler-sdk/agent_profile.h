#pragma once

#include <rocprofiler-sdk/device_counting_service.h>
