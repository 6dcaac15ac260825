#pragma once

#include <rocprofiler-sdk-rocpd/defines.h>
#include <rocprofiler-sdk-rocpd/sql.h>
#include <rocprofiler-sdk-rocpd/types.h>
#include <rocprofiler-sdk-rocpd/version.h>

#ifdef __cplusplus
extern "C" {
#endif

ROCPD_API rocpd_status_t rocpd_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch);

ROCPD_API rocpd_status_t rocpd_get_version_triplet(rocpd_version_triplet_t *info);

ROCPD_API const char *rocpd_get_status_name(rocpd_status_t status);

ROCPD_API const char *rocpd_get_status_string(rocpd_status_t status);

#ifdef __cplusplus
}
#endif
