/* The counting part of rocprofiler's v2 API, in librocprofiler64.so.2: sessions that count each kernel, and
 * sessions that poll a device. It shares names with rocprofiler-sdk, so one source file cannot include both.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ROCPROFILER_API __attribute__((visibility("default")))
#define ROCPROFILER_VERSION_MAJOR 9
#define ROCPROFILER_VERSION_MINOR 0

typedef enum {
    ROCPROFILER_STATUS_SUCCESS = 0,
    ROCPROFILER_STATUS_ERROR = -1,
    ROCPROFILER_STATUS_ERROR_ALREADY_INITIALIZED = -2,
    ROCPROFILER_STATUS_ERROR_NOT_INITIALIZED = -3,
    ROCPROFILER_STATUS_ERROR_SESSION_MISSING_BUFFER = -4,
    ROCPROFILER_STATUS_ERROR_AGENT_NOT_FOUND = -6,
    ROCPROFILER_STATUS_ERROR_AGENT_INFORMATION_MISSING = -7,
    ROCPROFILER_STATUS_ERROR_KERNEL_NOT_FOUND = -10,
    ROCPROFILER_STATUS_ERROR_KERNEL_INFORMATION_MISSING = -11,
    ROCPROFILER_STATUS_ERROR_COUNTER_NOT_FOUND = -12,
    ROCPROFILER_STATUS_ERROR_COUNTER_INFORMATION_MISSING = -13,
    ROCPROFILER_STATUS_ERROR_SESSION_NOT_FOUND = -17,
    ROCPROFILER_STATUS_ERROR_RECORD_CORRUPTED = -19,
    ROCPROFILER_STATUS_ERROR_INCORRECT_REPLAY_MODE = -20,
    ROCPROFILER_STATUS_ERROR_SESSION_MISSING_FILTER = -21,
    ROCPROFILER_STATUS_ERROR_INCORRECT_SIZE = -22,
    ROCPROFILER_STATUS_ERROR_SESSION_FILTER_DATA_MISMATCH = -24,
    ROCPROFILER_STATUS_ERROR_FILTER_DATA_CORRUPTED = -25,
    ROCPROFILER_STATUS_ERROR_HAS_ACTIVE_SESSION = -29,
    ROCPROFILER_STATUS_ERROR_SESSION_NOT_ACTIVE = -30,
    ROCPROFILER_STATUS_ERROR_FILTER_NOT_FOUND = -31,
    ROCPROFILER_STATUS_ERROR_BUFFER_NOT_FOUND = -32,
    ROCPROFILER_STATUS_ERROR_FILTER_NOT_SUPPORTED = -33,
    ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENTS = -34,
} rocprofiler_status_t;

/* clang-format off */
typedef struct { uint64_t handle; } rocprofiler_session_id_t;
typedef struct { uint64_t handle; } rocprofiler_record_id_t;
typedef struct { uint64_t handle; } rocprofiler_agent_id_t;
typedef struct { uint64_t handle; } rocprofiler_queue_id_t;
typedef struct { uint64_t handle; } rocprofiler_kernel_id_t;
typedef struct { uint64_t handle; } rocprofiler_counter_id_t;
typedef struct { uint64_t value; } rocprofiler_buffer_id_t;
typedef struct { uint64_t value; } rocprofiler_filter_id_t;
typedef struct { uint64_t value; } rocprofiler_timestamp_t;
typedef struct { uint32_t value; } rocprofiler_thread_id_t;
typedef struct { uint64_t value; } rocprofiler_queue_index_t;
typedef struct { uint64_t value; } rocprofiler_correlation_id_t;
typedef struct { uint64_t value; } rocprofiler_record_counters_instances_count_t;
typedef struct { double value; } rocprofiler_record_counter_value_t;
typedef struct { double value; } rocprofiler_counter_value_t;
/* clang-format on */

/* --- The library --- */

ROCPROFILER_API uint32_t rocprofiler_version_major(void);
ROCPROFILER_API uint32_t rocprofiler_version_minor(void);
ROCPROFILER_API const char *rocprofiler_error_str(rocprofiler_status_t status);
ROCPROFILER_API rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t *timestamp);

/* Kernel sessions need the first. The second destroys them all. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_initialize(void);
ROCPROFILER_API rocprofiler_status_t rocprofiler_finalize(void);

/* --- Names. A size leaves out the NUL, and the text belongs to the library. --- */

typedef enum { ROCPROFILER_AGENT_NAME = 0, ROCPROFILER_AGENT_TYPE = 1 } rocprofiler_agent_info_kind_t;
typedef enum { ROCPROFILER_KERNEL_NAME = 0 } rocprofiler_kernel_info_kind_t;

/* Only the name is known. */
typedef enum {
    ROCPROFILER_COUNTER_NAME = 0,
    ROCPROFILER_COUNTER_BLOCK_ID = 2,
    ROCPROFILER_COUNTER_HIERARCHY_LEVEL = 3
} rocprofiler_counter_info_kind_t;

ROCPROFILER_API rocprofiler_status_t rocprofiler_query_agent_info_size(rocprofiler_agent_info_kind_t kind,
                                                                       rocprofiler_agent_id_t agent_id,
                                                                       size_t *data_size);
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_agent_info(rocprofiler_agent_info_kind_t kind,
                                                                  rocprofiler_agent_id_t agent_id,
                                                                  const char **data);
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_kernel_info_size(rocprofiler_kernel_info_kind_t kind,
                                                                        rocprofiler_kernel_id_t kernel_id,
                                                                        size_t *data_size);
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_kernel_info(rocprofiler_kernel_info_kind_t kind,
                                                                   rocprofiler_kernel_id_t kernel_id,
                                                                   const char **data);
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_counter_info_size(rocprofiler_session_id_t session_id,
                                                                         rocprofiler_counter_info_kind_t kind,
                                                                         rocprofiler_counter_id_t counter_id,
                                                                         size_t *data_size);
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_counter_info(rocprofiler_session_id_t session_id,
                                                                    rocprofiler_counter_info_kind_t kind,
                                                                    rocprofiler_counter_id_t counter_id,
                                                                    const char **data);

typedef struct {
    const char *name;
    const char *description;
    const char *expression; /* NULL unless it is derived */
    uint32_t instances_count;
    const char *block_name;
    uint32_t block_counters; /* always 0: any list is split into passes */
} rocprofiler_counter_info_t;

typedef int (*rocprofiler_counters_info_callback_t)(rocprofiler_counter_info_t counter, const char *gpu_name,
                                                    uint32_t gpu_index);

/* Visits every counter of every GPU. What the callback returns is ignored. */
ROCPROFILER_API rocprofiler_status_t
rocprofiler_iterate_counters(rocprofiler_counters_info_callback_t callback);

/* --- Records --- */

typedef enum { ROCPROFILER_PROFILER_RECORD = 0 } rocprofiler_record_kind_t;

typedef struct {
    rocprofiler_record_kind_t kind;
    rocprofiler_record_id_t id; /* the dispatch, counted from 0 */
} rocprofiler_record_header_t;

typedef struct {
    rocprofiler_timestamp_t begin;
    rocprofiler_timestamp_t end;
} rocprofiler_record_header_timestamp_t;

/* Summed over the counter's instances. */
typedef struct {
    rocprofiler_counter_id_t counter_handler;
    rocprofiler_record_counter_value_t value;
} rocprofiler_record_counter_instance_t;

typedef struct {
    uint64_t grid_size;
    uint64_t workgroup_size;
    uint64_t lds_size;
    uint64_t scratch_size;
    uint64_t arch_vgpr_count;
    uint64_t accum_vgpr_count;
    uint64_t sgpr_count;
    uint64_t wave_size;
    uint64_t signal_handle; /* always 0 */
} rocprofiler_kernel_properties_t;

typedef struct {
    rocprofiler_record_header_t header;
    rocprofiler_kernel_id_t kernel_id;
    rocprofiler_agent_id_t gpu_id;
    rocprofiler_queue_id_t queue_id;
    rocprofiler_record_header_timestamp_t timestamps;
    const rocprofiler_record_counter_instance_t *counters;
    rocprofiler_record_counters_instances_count_t counters_count;
    uint32_t xcc_index; /* always 0 */
    rocprofiler_kernel_properties_t kernel_properties;
    rocprofiler_thread_id_t thread_id;
    rocprofiler_queue_index_t queue_idx; /* always 0 */
    rocprofiler_correlation_id_t correlation_id;
} rocprofiler_record_profiler_t;

/* --- Sessions that count each kernel. One can be active at a time. --- */

/* Counters that need several passes take them from successive launches of a kernel. */
typedef enum { ROCPROFILER_NONE_REPLAY_MODE = -1 } rocprofiler_replay_mode_t;

ROCPROFILER_API rocprofiler_status_t rocprofiler_create_session(rocprofiler_replay_mode_t replay_mode,
                                                                rocprofiler_session_id_t *session_id);
ROCPROFILER_API rocprofiler_status_t rocprofiler_start_session(rocprofiler_session_id_t session_id);

/* Waits up to 2 s for the kernels in flight. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_terminate_session(rocprofiler_session_id_t session_id);

/* Terminates it and flushes its buffers first. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_destroy_session(rocprofiler_session_id_t session_id);

/* Runs when the buffer is full or flushed. The records last until it returns. */
typedef void (*rocprofiler_buffer_callback_t)(const rocprofiler_record_header_t *begin,
                                              const rocprofiler_record_header_t *end,
                                              rocprofiler_session_id_t session_id,
                                              rocprofiler_buffer_id_t buffer_id);

ROCPROFILER_API rocprofiler_status_t rocprofiler_create_buffer(rocprofiler_session_id_t session_id,
                                                               rocprofiler_buffer_callback_t buffer_callback,
                                                               size_t buffer_size,
                                                               rocprofiler_buffer_id_t *buffer_id);
ROCPROFILER_API rocprofiler_status_t rocprofiler_flush_data(rocprofiler_session_id_t session_id,
                                                            rocprofiler_buffer_id_t buffer_id);
ROCPROFILER_API rocprofiler_status_t rocprofiler_destroy_buffer(rocprofiler_session_id_t session_id,
                                                                rocprofiler_buffer_id_t buffer_id);
ROCPROFILER_API rocprofiler_status_t rocprofiler_next_record(const rocprofiler_record_header_t *record,
                                                             const rocprofiler_record_header_t **next,
                                                             rocprofiler_session_id_t session_id,
                                                             rocprofiler_buffer_id_t buffer_id);

/* All but the first two give FILTER_NOT_SUPPORTED: rocprofiler-sdk's services do their work. */
typedef enum {
    ROCPROFILER_DISPATCH_TIMESTAMPS_COLLECTION = 1,
    ROCPROFILER_COUNTERS_COLLECTION = 2,
    ROCPROFILER_PC_SAMPLING_COLLECTION = 3,
    ROCPROFILER_ATT_TRACE_COLLECTION = 4,
    ROCPROFILER_SPM_COLLECTION = 5,
    ROCPROFILER_API_TRACE = 6,
    ROCPROFILER_COUNTERS_SAMPLER = 7
} rocprofiler_filter_kind_t;

typedef union {
    const char **counters_names;
    uint64_t reserved[4];
} rocprofiler_filter_data_t;

typedef enum {
    ROCPROFILER_FILTER_GPU_NAME = 3,
    ROCPROFILER_FILTER_RANGE = 4,
    ROCPROFILER_FILTER_KERNEL_NAMES = 5
} rocprofiler_filter_property_kind_t;

/* Which dispatches a filter takes. All zeros takes them all. Expressions are POSIX extended ones. One that
 * is malformed, or too costly to compile, gives FILTER_DATA_CORRUPTED. */
typedef struct {
    rocprofiler_filter_property_kind_t kind;
    union {
        const char **name_regex; /* data_count of them, of which one must have a match */
        uint32_t range[2];       /* the first dispatch, counted from 0, and the one after the last */
    };
    uint64_t data_count;
} rocprofiler_filter_property_t;

/* A session has at most one filter of each kind. They cannot change while it is active. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_create_filter(rocprofiler_session_id_t session_id,
                                                               rocprofiler_filter_kind_t filter_kind,
                                                               rocprofiler_filter_data_t data,
                                                               uint64_t data_count,
                                                               rocprofiler_filter_id_t *filter_id,
                                                               rocprofiler_filter_property_t property);
ROCPROFILER_API rocprofiler_status_t rocprofiler_set_filter_buffer(rocprofiler_session_id_t session_id,
                                                                   rocprofiler_filter_id_t filter_id,
                                                                   rocprofiler_buffer_id_t buffer_id);
ROCPROFILER_API rocprofiler_status_t rocprofiler_destroy_filter(rocprofiler_session_id_t session_id,
                                                                rocprofiler_filter_id_t filter_id);

/* --- Sessions that poll a device. One can be active on each GPU. --- */

typedef struct {
    char metric_name[64];
    rocprofiler_counter_value_t value;
} rocprofiler_device_profile_metric_t;

/* The indices count the agents of each type. The counters must fit one pass. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_device_profiling_session_create(
    const char **counter_names, uint64_t num_counters, rocprofiler_session_id_t *session_id, int cpu_index,
    int gpu_index);
ROCPROFILER_API rocprofiler_status_t
rocprofiler_device_profiling_session_start(rocprofiler_session_id_t session_id);

/* Fills one item for each name, in order, with its total since the start, summed over instances. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_device_profiling_session_poll(
    rocprofiler_session_id_t session_id, rocprofiler_device_profile_metric_t *data);
ROCPROFILER_API rocprofiler_status_t
rocprofiler_device_profiling_session_stop(rocprofiler_session_id_t session_id);
ROCPROFILER_API rocprofiler_status_t
rocprofiler_device_profiling_session_destroy(rocprofiler_session_id_t session_id);

#ifdef __cplusplus
}
#endif
