/* The statuses, kinds, handles and records that several parts of the interface share. */
#pragma once

#include <rocprofiler-sdk/defines.h>
#include <rocprofiler-sdk/version.h>

#include <stddef.h>
#include <stdint.h>

#define ROCPROFILER_CORRELATION_ID_INTERNAL_NONE 0
#define ROCPROFILER_CORRELATION_ID_ANCESTOR_NONE 0

#ifdef __cplusplus
extern "C" {
#endif

/* --- Statuses --- */

typedef enum rocprofiler_status_t {
    ROCPROFILER_STATUS_SUCCESS,
    ROCPROFILER_STATUS_ERROR,
    ROCPROFILER_STATUS_ERROR_CONTEXT_NOT_FOUND,
    ROCPROFILER_STATUS_ERROR_BUFFER_NOT_FOUND,
    ROCPROFILER_STATUS_ERROR_KIND_NOT_FOUND,
    ROCPROFILER_STATUS_ERROR_OPERATION_NOT_FOUND,
    ROCPROFILER_STATUS_ERROR_THREAD_NOT_FOUND,
    ROCPROFILER_STATUS_ERROR_AGENT_NOT_FOUND,
    ROCPROFILER_STATUS_ERROR_COUNTER_NOT_FOUND,
    ROCPROFILER_STATUS_ERROR_CONTEXT_ERROR,
    ROCPROFILER_STATUS_ERROR_CONTEXT_INVALID,
    ROCPROFILER_STATUS_ERROR_CONTEXT_NOT_STARTED,
    ROCPROFILER_STATUS_ERROR_CONTEXT_CONFLICT, /* the services cannot run together */
    ROCPROFILER_STATUS_ERROR_CONTEXT_ID_NOT_ZERO,
    ROCPROFILER_STATUS_ERROR_BUFFER_BUSY,
    ROCPROFILER_STATUS_ERROR_SERVICE_ALREADY_CONFIGURED,
    ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED, /* too early or too late for this call */
    ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED,
    ROCPROFILER_STATUS_ERROR_INCOMPATIBLE_ABI, /* the tool's struct is larger than the library's */
    ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT,
    ROCPROFILER_STATUS_ERROR_METRIC_NOT_VALID_FOR_AGENT,
    ROCPROFILER_STATUS_ERROR_FINALIZED,
    ROCPROFILER_STATUS_ERROR_HSA_NOT_LOADED, /* the agent's runtime has not started */
    ROCPROFILER_STATUS_ERROR_DIM_NOT_FOUND,
    ROCPROFILER_STATUS_ERROR_PROFILE_COUNTER_NOT_FOUND,
    ROCPROFILER_STATUS_ERROR_AST_GENERATION_FAILED, /* a derived counter's expression is wrong */
    ROCPROFILER_STATUS_ERROR_AST_NOT_FOUND,
    ROCPROFILER_STATUS_ERROR_AQL_NO_EVENT_COORD,
    ROCPROFILER_STATUS_ERROR_INCOMPATIBLE_KERNEL, /* of the operating system */
    ROCPROFILER_STATUS_ERROR_OUT_OF_RESOURCES,
    ROCPROFILER_STATUS_ERROR_PROFILE_NOT_FOUND,       /* no such counter config */
    ROCPROFILER_STATUS_ERROR_AGENT_DISPATCH_CONFLICT, /* device and dispatch counting in one context */
    ROCPROFILER_STATUS_INTERNAL_NO_AGENT_CONTEXT,
    ROCPROFILER_STATUS_ERROR_SAMPLE_RATE_EXCEEDED,
    ROCPROFILER_STATUS_ERROR_NO_PROFILE_QUEUE,
    ROCPROFILER_STATUS_ERROR_NO_HARDWARE_COUNTERS,
    ROCPROFILER_STATUS_ERROR_AGENT_MISMATCH, /* the config is another agent's */
    ROCPROFILER_STATUS_ERROR_NOT_AVAILABLE,
    ROCPROFILER_STATUS_ERROR_EXCEEDS_HW_LIMIT,
    ROCPROFILER_STATUS_ERROR_AGENT_ARCH_NOT_SUPPORTED,
    ROCPROFILER_STATUS_ERROR_PERMISSION_DENIED,
    ROCPROFILER_STATUS_LAST,
} rocprofiler_status_t;

/* --- Numbers and handles --- */

typedef uint64_t rocprofiler_timestamp_t;        /* nanoseconds of CLOCK_BOOTTIME */
typedef uint64_t rocprofiler_thread_id_t;        /* as gettid gives it */
typedef int32_t rocprofiler_tracing_operation_t; /* a value of the enum that goes with the kind */
typedef uint64_t rocprofiler_kernel_id_t;        /* one kernel of one loaded code object */
typedef uint64_t rocprofiler_dispatch_id_t;      /* one launch, counted from 1 */

/* The tool's own value, which the library only carries. */
typedef union rocprofiler_user_data_t {
    uint64_t value;
    void *ptr;
} rocprofiler_user_data_t;

/* An address, possibly of device memory that the host cannot read. */
typedef union rocprofiler_address_t {
    uint64_t handle;
    uint64_t value;
    const void *ptr;
} rocprofiler_address_t;

typedef struct rocprofiler_uuid_t {
    uint8_t bytes[16];
} rocprofiler_uuid_t;

typedef struct rocprofiler_version_triplet_t {
    uint32_t major;
    uint32_t minor;
    uint32_t patch;
} rocprofiler_version_triplet_t;

typedef struct rocprofiler_dim3_t {
    uint32_t x;
    uint32_t y;
    uint32_t z;
} rocprofiler_dim3_t;

/* A handle of 0 means none, here and for the other ids but a counter's. */
typedef struct rocprofiler_context_id_t {
    uint64_t handle;
} rocprofiler_context_id_t;

typedef struct rocprofiler_queue_id_t {
    uint64_t handle;
} rocprofiler_queue_id_t;

typedef struct rocprofiler_stream_id_t {
    uint64_t handle;
} rocprofiler_stream_id_t;

typedef struct rocprofiler_buffer_id_t {
    uint64_t handle;
} rocprofiler_buffer_id_t;

typedef struct rocprofiler_agent_id_t {
    uint64_t handle;
} rocprofiler_agent_id_t;

typedef struct rocprofiler_counter_id_t {
    uint64_t handle;
} rocprofiler_counter_id_t;

typedef struct rocprofiler_counter_config_id_t {
    uint64_t handle;
} rocprofiler_counter_config_id_t;

typedef enum rocprofiler_agent_type_t {
    ROCPROFILER_AGENT_TYPE_NONE,
    ROCPROFILER_AGENT_TYPE_CPU,
    ROCPROFILER_AGENT_TYPE_GPU,
    ROCPROFILER_AGENT_TYPE_LAST,
} rocprofiler_agent_type_t;

/* Libraries that create threads, as bits of a mask. */
typedef enum rocprofiler_runtime_library_t {
    ROCPROFILER_LIBRARY = 1 << 0,
    ROCPROFILER_HSA_LIBRARY = 1 << 1,
    ROCPROFILER_HIP_LIBRARY = 1 << 2,
    ROCPROFILER_MARKER_LIBRARY = 1 << 3,
    ROCPROFILER_RCCL_LIBRARY = 1 << 4,
    ROCPROFILER_ROCDECODE_LIBRARY = 1 << 5,
    ROCPROFILER_ROCJPEG_LIBRARY = 1 << 6,
    ROCPROFILER_LIBRARY_LAST = ROCPROFILER_ROCJPEG_LIBRARY,
} rocprofiler_runtime_library_t;

/* Runtimes' tables of functions, as bits of a mask. */
typedef enum rocprofiler_intercept_table_t {
    ROCPROFILER_HSA_TABLE = 1 << 0,
    ROCPROFILER_HIP_RUNTIME_TABLE = 1 << 1,
    ROCPROFILER_HIP_COMPILER_TABLE = 1 << 2,
    ROCPROFILER_MARKER_CORE_TABLE = 1 << 3,
    ROCPROFILER_MARKER_CONTROL_TABLE = 1 << 4,
    ROCPROFILER_MARKER_NAME_TABLE = 1 << 5,
    ROCPROFILER_RCCL_TABLE = 1 << 6,
    ROCPROFILER_ROCDECODE_TABLE = 1 << 7,
    ROCPROFILER_ROCJPEG_TABLE = 1 << 8,
    ROCPROFILER_TABLE_LAST = ROCPROFILER_ROCJPEG_TABLE,
} rocprofiler_intercept_table_t;

/* --- Tracing --- */

/* What can be traced by callback. wavetap/sdk.h adds kinds for CUDA and OpenCL. */
typedef enum rocprofiler_callback_tracing_kind_t ROCPROFILER_OPEN_ENUM {
    ROCPROFILER_CALLBACK_TRACING_NONE,
    ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API,
    ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API,
    ROCPROFILER_CALLBACK_TRACING_HSA_IMAGE_EXT_API,
    ROCPROFILER_CALLBACK_TRACING_HSA_FINALIZE_EXT_API,
    ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API,
    ROCPROFILER_CALLBACK_TRACING_HIP_COMPILER_API,
    ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API,
    ROCPROFILER_CALLBACK_TRACING_MARKER_CONTROL_API,
    ROCPROFILER_CALLBACK_TRACING_MARKER_NAME_API,
    ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT,
    ROCPROFILER_CALLBACK_TRACING_SCRATCH_MEMORY,
    ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH,
    ROCPROFILER_CALLBACK_TRACING_MEMORY_COPY,
    ROCPROFILER_CALLBACK_TRACING_RCCL_API,
    ROCPROFILER_CALLBACK_TRACING_OMPT,
    ROCPROFILER_CALLBACK_TRACING_MEMORY_ALLOCATION,
    ROCPROFILER_CALLBACK_TRACING_RUNTIME_INITIALIZATION,
    ROCPROFILER_CALLBACK_TRACING_ROCDECODE_API,
    ROCPROFILER_CALLBACK_TRACING_ROCJPEG_API,
    ROCPROFILER_CALLBACK_TRACING_HIP_STREAM,
    ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_RANGE_API, /* a whole range as one operation */
    ROCPROFILER_CALLBACK_TRACING_LAST,
} rocprofiler_callback_tracing_kind_t;

/* What can be traced into a buffer. The numbers differ from the callback kinds'. */
typedef enum rocprofiler_buffer_tracing_kind_t ROCPROFILER_OPEN_ENUM {
    ROCPROFILER_BUFFER_TRACING_NONE,
    ROCPROFILER_BUFFER_TRACING_HSA_CORE_API,
    ROCPROFILER_BUFFER_TRACING_HSA_AMD_EXT_API,
    ROCPROFILER_BUFFER_TRACING_HSA_IMAGE_EXT_API,
    ROCPROFILER_BUFFER_TRACING_HSA_FINALIZE_EXT_API,
    ROCPROFILER_BUFFER_TRACING_HIP_RUNTIME_API,
    ROCPROFILER_BUFFER_TRACING_HIP_COMPILER_API,
    ROCPROFILER_BUFFER_TRACING_MARKER_CORE_API,
    ROCPROFILER_BUFFER_TRACING_MARKER_CONTROL_API,
    ROCPROFILER_BUFFER_TRACING_MARKER_NAME_API,
    ROCPROFILER_BUFFER_TRACING_MEMORY_COPY,
    ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH,
    ROCPROFILER_BUFFER_TRACING_SCRATCH_MEMORY,
    ROCPROFILER_BUFFER_TRACING_CORRELATION_ID_RETIREMENT,
    ROCPROFILER_BUFFER_TRACING_RCCL_API,
    ROCPROFILER_BUFFER_TRACING_OMPT,
    ROCPROFILER_BUFFER_TRACING_MEMORY_ALLOCATION,
    ROCPROFILER_BUFFER_TRACING_RUNTIME_INITIALIZATION,
    ROCPROFILER_BUFFER_TRACING_ROCDECODE_API,
    ROCPROFILER_BUFFER_TRACING_ROCJPEG_API,
    ROCPROFILER_BUFFER_TRACING_HIP_STREAM,
    ROCPROFILER_BUFFER_TRACING_HIP_RUNTIME_API_EXT, /* the _EXT kinds add arguments and result */
    ROCPROFILER_BUFFER_TRACING_HIP_COMPILER_API_EXT,
    ROCPROFILER_BUFFER_TRACING_ROCDECODE_API_EXT,
    ROCPROFILER_BUFFER_TRACING_KFD_EVENT_PAGE_MIGRATE,
    ROCPROFILER_BUFFER_TRACING_KFD_EVENT_PAGE_FAULT,
    ROCPROFILER_BUFFER_TRACING_KFD_EVENT_QUEUE,
    ROCPROFILER_BUFFER_TRACING_KFD_EVENT_UNMAP_FROM_GPU,
    ROCPROFILER_BUFFER_TRACING_KFD_EVENT_DROPPED_EVENTS,
    ROCPROFILER_BUFFER_TRACING_KFD_PAGE_MIGRATE,
    ROCPROFILER_BUFFER_TRACING_KFD_PAGE_FAULT,
    ROCPROFILER_BUFFER_TRACING_KFD_QUEUE,
    ROCPROFILER_BUFFER_TRACING_MARKER_CORE_RANGE_API,
    ROCPROFILER_BUFFER_TRACING_LAST,
} rocprofiler_buffer_tracing_kind_t;

typedef enum rocprofiler_callback_phase_t {
    ROCPROFILER_CALLBACK_PHASE_NONE, /* an event with no duration */
    ROCPROFILER_CALLBACK_PHASE_ENTER,
    ROCPROFILER_CALLBACK_PHASE_LOAD = ROCPROFILER_CALLBACK_PHASE_ENTER,
    ROCPROFILER_CALLBACK_PHASE_EXIT,
    ROCPROFILER_CALLBACK_PHASE_UNLOAD = ROCPROFILER_CALLBACK_PHASE_EXIT,
    ROCPROFILER_CALLBACK_PHASE_LAST,
} rocprofiler_callback_phase_t;

typedef enum rocprofiler_code_object_operation_t {
    ROCPROFILER_CODE_OBJECT_NONE,
    ROCPROFILER_CODE_OBJECT_LOAD, /* in the LOAD and UNLOAD phases */
    ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER,
    ROCPROFILER_CODE_OBJECT_HOST_KERNEL_SYMBOL_REGISTER,
    ROCPROFILER_CODE_OBJECT_LAST,
} rocprofiler_code_object_operation_t;

typedef enum rocprofiler_hip_stream_operation_t {
    ROCPROFILER_HIP_STREAM_NONE,
    ROCPROFILER_HIP_STREAM_CREATE,
    ROCPROFILER_HIP_STREAM_DESTROY,
    ROCPROFILER_HIP_STREAM_SET,
    ROCPROFILER_HIP_STREAM_LAST,
} rocprofiler_hip_stream_operation_t;

typedef enum rocprofiler_memory_copy_operation_t {
    ROCPROFILER_MEMORY_COPY_NONE,
    ROCPROFILER_MEMORY_COPY_HOST_TO_HOST,
    ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE,
    ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST,
    ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE,
    ROCPROFILER_MEMORY_COPY_LAST,
} rocprofiler_memory_copy_operation_t;

typedef enum rocprofiler_memory_allocation_operation_t {
    ROCPROFILER_MEMORY_ALLOCATION_NONE,
    ROCPROFILER_MEMORY_ALLOCATION_ALLOCATE,
    ROCPROFILER_MEMORY_ALLOCATION_VMEM_ALLOCATE,
    ROCPROFILER_MEMORY_ALLOCATION_FREE,
    ROCPROFILER_MEMORY_ALLOCATION_VMEM_FREE,
    ROCPROFILER_MEMORY_ALLOCATION_LAST,
} rocprofiler_memory_allocation_operation_t;

typedef enum rocprofiler_kernel_dispatch_operation_t {
    ROCPROFILER_KERNEL_DISPATCH_NONE,
    ROCPROFILER_KERNEL_DISPATCH_ENQUEUE, /* by callback only; it has no times yet */
    ROCPROFILER_KERNEL_DISPATCH_COMPLETE,
    ROCPROFILER_KERNEL_DISPATCH_LAST,
} rocprofiler_kernel_dispatch_operation_t;

typedef enum rocprofiler_scratch_memory_operation_t {
    ROCPROFILER_SCRATCH_MEMORY_NONE,
    ROCPROFILER_SCRATCH_MEMORY_ALLOC,
    ROCPROFILER_SCRATCH_MEMORY_FREE,
    ROCPROFILER_SCRATCH_MEMORY_ASYNC_RECLAIM,
    ROCPROFILER_SCRATCH_MEMORY_LAST,
} rocprofiler_scratch_memory_operation_t;

typedef enum rocprofiler_runtime_initialization_operation_t ROCPROFILER_OPEN_ENUM {
    ROCPROFILER_RUNTIME_INITIALIZATION_NONE,
    ROCPROFILER_RUNTIME_INITIALIZATION_HSA,
    ROCPROFILER_RUNTIME_INITIALIZATION_HIP,
    ROCPROFILER_RUNTIME_INITIALIZATION_MARKER,
    ROCPROFILER_RUNTIME_INITIALIZATION_RCCL,
    ROCPROFILER_RUNTIME_INITIALIZATION_ROCDECODE,
    ROCPROFILER_RUNTIME_INITIALIZATION_ROCJPEG,
    ROCPROFILER_RUNTIME_INITIALIZATION_LAST,
} rocprofiler_runtime_initialization_operation_t;

/* Ties a call to the work that it caused. */
typedef struct rocprofiler_correlation_id_t {
    uint64_t internal;                /* unique in the process, counted from 1 */
    rocprofiler_user_data_t external; /* see external_correlation.h */
    uint64_t ancestor;                /* the internal id of the call around this one, or 0 */
} rocprofiler_correlation_id_t;

/* The ids of the call that submitted a piece of device work. */
typedef struct rocprofiler_async_correlation_id_t {
    uint64_t internal;
    rocprofiler_user_data_t external;
} rocprofiler_async_correlation_id_t;

typedef struct rocprofiler_callback_tracing_record_t {
    rocprofiler_context_id_t context_id;
    rocprofiler_thread_id_t thread_id; /* for device work, the thread that submitted it */
    rocprofiler_correlation_id_t correlation_id;
    rocprofiler_callback_tracing_kind_t kind;
    rocprofiler_tracing_operation_t operation;
    rocprofiler_callback_phase_t phase;
    void *payload; /* one of callback_tracing.h's structs */
} rocprofiler_callback_tracing_record_t;

typedef struct rocprofiler_kernel_dispatch_info_t {
    uint64_t size; /* the offset of reserved_padding */
    rocprofiler_agent_id_t agent_id;
    rocprofiler_queue_id_t queue_id;
    rocprofiler_kernel_id_t kernel_id;
    rocprofiler_dispatch_id_t dispatch_id;
    uint32_t private_segment_size; /* bytes of scratch for each work-item */
    uint32_t group_segment_size;   /* bytes of LDS, or shared memory, for each workgroup */
    rocprofiler_dim3_t workgroup_size;
    rocprofiler_dim3_t grid_size; /* in work-items, not workgroups */
    uint8_t reserved_padding[56];
} rocprofiler_kernel_dispatch_info_t;

/* --- Buffers --- */

/* Which enum a buffer record's kind belongs to. */
typedef enum rocprofiler_buffer_category_t {
    ROCPROFILER_BUFFER_CATEGORY_NONE,
    ROCPROFILER_BUFFER_CATEGORY_TRACING,     /* rocprofiler_buffer_tracing_kind_t */
    ROCPROFILER_BUFFER_CATEGORY_PC_SAMPLING, /* rocprofiler_pc_sampling_record_kind_t */
    ROCPROFILER_BUFFER_CATEGORY_COUNTERS,    /* rocprofiler_counter_record_kind_t */
    ROCPROFILER_BUFFER_CATEGORY_LAST,
} rocprofiler_buffer_category_t;

/* What a writer does when its buffer is full. */
typedef enum rocprofiler_buffer_policy_t {
    ROCPROFILER_BUFFER_POLICY_NONE,     /* the same as DISCARD */
    ROCPROFILER_BUFFER_POLICY_DISCARD,  /* drops the record, and counts it */
    ROCPROFILER_BUFFER_POLICY_LOSSLESS, /* waits for room */
    ROCPROFILER_BUFFER_POLICY_LAST,
} rocprofiler_buffer_policy_t;

/* One record of a buffer. */
typedef struct rocprofiler_record_header_t {
    union {
        struct {
            uint32_t category; /* a rocprofiler_buffer_category_t */
            uint32_t kind;
        };
        uint64_t hash; /* both at once */
    };
    void *payload;
} rocprofiler_record_header_t;

/* The `hash` of a header with this category and kind. */
static inline uint64_t rocprofiler_record_header_compute_hash(uint32_t category, uint32_t kind)
{
    return (uint64_t)kind << 32 | category;
}

/* --- Counters --- */

typedef uint64_t rocprofiler_counter_instance_id_t; /* a counter and a position; counters.h decodes it */
typedef uint64_t rocprofiler_counter_dimension_id_t;

typedef enum rocprofiler_counter_info_version_id_t {
    ROCPROFILER_COUNTER_INFO_VERSION_NONE,
    ROCPROFILER_COUNTER_INFO_VERSION_0, /* rocprofiler_counter_info_v0_t */
    ROCPROFILER_COUNTER_INFO_VERSION_1, /* rocprofiler_counter_info_v1_t */
    ROCPROFILER_COUNTER_INFO_VERSION_LAST,
} rocprofiler_counter_info_version_id_t;

/* The payload of a HEADER is a rocprofiler_dispatch_counting_service_record_t, and that of a VALUE a
 * rocprofiler_counter_record_t. */
typedef enum rocprofiler_counter_record_kind_t {
    ROCPROFILER_COUNTER_RECORD_NONE,
    ROCPROFILER_COUNTER_RECORD_PROFILE_COUNTING_DISPATCH_HEADER,
    ROCPROFILER_COUNTER_RECORD_VALUE,
    ROCPROFILER_COUNTER_RECORD_LAST,
} rocprofiler_counter_record_kind_t;

typedef enum rocprofiler_counter_flag_t {
    ROCPROFILER_COUNTER_FLAG_NONE,
    ROCPROFILER_COUNTER_FLAG_ASYNC,             /* do not wait for the sample */
    ROCPROFILER_COUNTER_FLAG_APPEND_DEFINITION, /* add to the definitions rather than replace them */
    ROCPROFILER_COUNTER_FLAG_LAST,
} rocprofiler_counter_flag_t;

/* One axis along which a counter has several instances, such as the shader engine. */
typedef struct rocprofiler_counter_record_dimension_info_t {
    const char *name;
    size_t instance_size; /* how many positions it has */
    rocprofiler_counter_dimension_id_t id;
} rocprofiler_counter_record_dimension_info_t;

/* The value of one instance of a counter. */
typedef struct rocprofiler_counter_record_t {
    rocprofiler_counter_instance_id_t id;
    double counter_value;
    rocprofiler_dispatch_id_t dispatch_id; /* 0 in device counting */
    rocprofiler_user_data_t user_data;
    rocprofiler_agent_id_t agent_id;
} rocprofiler_counter_record_t;

/* --- PC sampling --- */

typedef enum rocprofiler_pc_sampling_method_t {
    ROCPROFILER_PC_SAMPLING_METHOD_NONE,
    ROCPROFILER_PC_SAMPLING_METHOD_STOCHASTIC, /* by hardware, which also says why a wave stalled */
    ROCPROFILER_PC_SAMPLING_METHOD_HOST_TRAP,  /* by interrupting the waves */
    ROCPROFILER_PC_SAMPLING_METHOD_LAST,
} rocprofiler_pc_sampling_method_t;

typedef enum rocprofiler_pc_sampling_unit_t {
    ROCPROFILER_PC_SAMPLING_UNIT_NONE,
    ROCPROFILER_PC_SAMPLING_UNIT_INSTRUCTIONS,
    ROCPROFILER_PC_SAMPLING_UNIT_CYCLES,
    ROCPROFILER_PC_SAMPLING_UNIT_TIME, /* microseconds */
    ROCPROFILER_PC_SAMPLING_UNIT_LAST,
} rocprofiler_pc_sampling_unit_t;

typedef enum rocprofiler_pc_sampling_record_kind_t {
    ROCPROFILER_PC_SAMPLING_RECORD_NONE,
    ROCPROFILER_PC_SAMPLING_RECORD_INVALID_SAMPLE,
    ROCPROFILER_PC_SAMPLING_RECORD_HOST_TRAP_V0_SAMPLE,
    ROCPROFILER_PC_SAMPLING_RECORD_STOCHASTIC_V0_SAMPLE,
    ROCPROFILER_PC_SAMPLING_RECORD_LAST,
} rocprofiler_pc_sampling_record_kind_t;

/* --- Older names --- */

typedef rocprofiler_counter_record_dimension_info_t rocprofiler_record_dimension_info_t;
typedef rocprofiler_counter_record_t rocprofiler_record_counter_t;
typedef rocprofiler_counter_config_id_t rocprofiler_profile_config_id_t;

#ifdef __cplusplus
}
#endif
