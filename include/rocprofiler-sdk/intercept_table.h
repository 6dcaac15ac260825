/* Access to a runtime's table of functions, for a tool that wraps them itself. */
#pragma once

#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs before the runtime uses its tables, so it may replace their entries. `lib_version` is 10000 * major
 * + 100 * minor + patch, and `lib_instance` counts earlier registrations. */
typedef void (*rocprofiler_intercept_library_cb_t)(rocprofiler_intercept_table_t type, uint64_t lib_version,
                                                   uint64_t lib_instance, void **tables, uint64_t num_tables,
                                                   void *user_data);

/* The name is in static storage. Either `name` or `name_len` may be NULL. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_intercept_table_name(
    rocprofiler_intercept_table_t kind, const char **name, uint64_t *name_len);

/* `libs` is a mask of rocprofiler_intercept_table_t. Call it no later than the tool's `initialize`. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_at_intercept_table_registration(
    rocprofiler_intercept_library_cb_t callback, int libs, void *data);

#ifdef __cplusplus
}
#endif
