/* The version of the interface, which is not wavetap's own. */
#pragma once

#define ROCTX_IS_ROCPROFILER_SDK 1

#define ROCTX_VERSION_MAJOR 1
#define ROCTX_VERSION_MINOR 0
#define ROCTX_VERSION_PATCH 0
#define ROCTX_VERSION 10000 /* 10000 * major + 100 * minor + patch */
#define ROCTX_VERSION_STRING "1.0.0"
#define ROCTX_SOVERSION 10000
