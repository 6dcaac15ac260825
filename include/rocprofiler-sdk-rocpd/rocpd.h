/* rocpd, the SQLite form of a profile. Link with -lrocprofiler-sdk-rocpd. */
#pragma once

#include <rocprofiler-sdk-rocpd/defines.h>
#include <rocprofiler-sdk-rocpd/sql.h>
#include <rocprofiler-sdk-rocpd/types.h>
#include <rocprofiler-sdk-rocpd/version.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the interface that the loaded library implements. Any pointer may be NULL. */
ROCPD_API rocpd_status_t rocpd_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch);

/* The same, as one struct. */
ROCPD_API rocpd_status_t rocpd_get_version_triplet(rocpd_version_triplet_t *info);

/* The constant's name, in static storage. */
ROCPD_API const char *rocpd_get_status_name(rocpd_status_t status);

/* What the status means, in static storage. */
ROCPD_API const char *rocpd_get_status_string(rocpd_status_t status);

#ifdef __cplusplus
}
#endif
