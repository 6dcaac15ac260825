#pragma once

#include <rocprofiler-sdk/dispatch_counting_service.h>
