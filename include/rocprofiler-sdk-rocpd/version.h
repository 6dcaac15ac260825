/* The version of the interface, which is not wavetap's own. */
#pragma once

#define ROCPD_IS_ROCPROFILER_SDK 1

#define ROCPD_VERSION_MAJOR 1
#define ROCPD_VERSION_MINOR 0
#define ROCPD_VERSION_PATCH 0
#define ROCPD_VERSION 10000 /* 10000 * major + 100 * minor + patch */
#define ROCPD_VERSION_STRING "1.0.0"
#define ROCPD_SOVERSION 10000
