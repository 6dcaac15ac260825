/* The older name of dispatch_counting_service.h. */
#pragma once

#include <rocprofiler-sdk/dispatch_counting_service.h>
