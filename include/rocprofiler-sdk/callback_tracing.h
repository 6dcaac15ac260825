/* Tracing by callback: the tool is called as things happen, for a call on the thread that makes it.
 *
 * A record's kind and operation say which of these structs its payload is. A payload lasts until the
 * callback returns. */
#pragma once

#include <rocprofiler-sdk/fwd.h>
#include <rocprofiler-sdk/hip.h>
#include <rocprofiler-sdk/hsa.h>
#include <rocprofiler-sdk/marker.h>
#include <rocprofiler-sdk/ompt.h>
#include <rocprofiler-sdk/rccl.h>
#include <rocprofiler-sdk/rocdecode.h>
#include <rocprofiler-sdk/rocjpeg.h>

#define ROCPROFILER_CODE_OBJECT_ID_NONE 0 /* no loaded code object has this id */

#ifdef __cplusplus
extern "C" {
#endif

/* --- Calls --- */

typedef struct rocprofiler_callback_tracing_hsa_api_data_t {
    uint64_t size;
    rocprofiler_hsa_api_args_t args;
    rocprofiler_hsa_api_retval_t retval; /* on exit */
} rocprofiler_callback_tracing_hsa_api_data_t;

typedef struct rocprofiler_callback_tracing_hip_api_data_t {
    uint64_t size;
    rocprofiler_hip_api_args_t args;
    rocprofiler_hip_api_retval_t retval; /* on exit */
} rocprofiler_callback_tracing_hip_api_data_t;

typedef struct rocprofiler_callback_tracing_ompt_data_t {
    uint64_t size;
    rocprofiler_ompt_args_t args;
} rocprofiler_callback_tracing_ompt_data_t;

typedef struct rocprofiler_callback_tracing_marker_api_data_t {
    uint64_t size;
    rocprofiler_marker_api_args_t args;
    rocprofiler_marker_api_retval_t retval; /* on exit */
} rocprofiler_callback_tracing_marker_api_data_t;

typedef struct rocprofiler_callback_tracing_rccl_api_data_t {
    uint64_t size;
    rocprofiler_rccl_api_args_t args;
    rocprofiler_rccl_api_retval_t retval; /* on exit */
} rocprofiler_callback_tracing_rccl_api_data_t;

typedef struct rocprofiler_callback_tracing_rocdecode_api_data_t {
    uint64_t size;
    rocprofiler_rocdecode_api_args_t args;
    rocprofiler_rocdecode_api_retval_t retval; /* on exit */
} rocprofiler_callback_tracing_rocdecode_api_data_t;

typedef struct rocprofiler_callback_tracing_rocjpeg_api_data_t {
    uint64_t size;
    rocprofiler_rocjpeg_api_args_t args;
    rocprofiler_rocjpeg_api_retval_t retval; /* on exit */
} rocprofiler_callback_tracing_rocjpeg_api_data_t;

/* --- Code objects --- */

typedef enum rocprofiler_code_object_storage_type_t {
    ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_NONE,
    ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_FILE,
    ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_MEMORY,
    ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_LAST,
} rocprofiler_code_object_storage_type_t;

/* For CODE_OBJECT_LOAD: a binary that holds kernels. */
typedef struct rocprofiler_callback_tracing_code_object_load_data_t {
    uint64_t size;
    uint64_t code_object_id;
    union {
        rocprofiler_agent_id_t rocp_agent; /* the older name */
        rocprofiler_agent_id_t agent_id;
    };
    hsa_agent_t hsa_agent;
    const char *uri; /* where it was loaded from */
    uint64_t load_base;
    uint64_t load_size;
    int64_t load_delta; /* a loaded address less its address in the ELF file */
    rocprofiler_code_object_storage_type_t storage_type; /* says which of the following apply */
    union {
        struct {
            int storage_file; /* a file descriptor */
        };
        struct {
            uint64_t memory_base;
            uint64_t memory_size;
        };
    };
} rocprofiler_callback_tracing_code_object_load_data_t;

/* For DEVICE_KERNEL_SYMBOL_REGISTER. It comes before any dispatch record with this kernel_id. */
typedef struct rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t {
    uint64_t size;
    uint64_t kernel_id;
    uint64_t code_object_id;
    const char *kernel_name;       /* mangled */
    uint64_t kernel_object;        /* the runtime's handle for it */
    uint32_t kernarg_segment_size; /* bytes of arguments */
    uint32_t kernarg_segment_alignment;
    uint32_t group_segment_size;           /* bytes of static LDS for each workgroup */
    uint32_t private_segment_size;         /* bytes of scratch for each work-item */
    uint32_t sgpr_count;                   /* scalar registers */
    uint32_t arch_vgpr_count;              /* vector registers */
    uint32_t accum_vgpr_count;             /* matrix accumulation registers */
    int64_t kernel_code_entry_byte_offset; /* from kernel_object */
    rocprofiler_address_t kernel_address;
} rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t;

/* For HOST_KERNEL_SYMBOL_REGISTER: the host function through which HIP launches a kernel. */
typedef struct rocprofiler_callback_tracing_code_object_host_kernel_symbol_register_data_t {
    uint64_t size;
    uint64_t host_function_id;
    uint64_t kernel_id;
    uint64_t code_object_id;
    rocprofiler_address_t host_function;
    rocprofiler_address_t modules;
    const char *device_function;
    uint32_t thread_limit;
    rocprofiler_dim3_t thread_ids;
    rocprofiler_dim3_t block_ids;
    rocprofiler_dim3_t block_dims;
    rocprofiler_dim3_t grid_dims;
    uint64_t workgroup_size;
} rocprofiler_callback_tracing_code_object_host_kernel_symbol_register_data_t;

/* --- Device work, memory and runtimes --- */

typedef struct rocprofiler_callback_tracing_kernel_dispatch_data_t {
    uint64_t size;
    rocprofiler_timestamp_t start_timestamp; /* both times are known only at COMPLETE */
    rocprofiler_timestamp_t end_timestamp;
    rocprofiler_kernel_dispatch_info_t dispatch_info;
} rocprofiler_callback_tracing_kernel_dispatch_data_t;

typedef struct rocprofiler_callback_tracing_memory_copy_data_t {
    uint64_t size;
    rocprofiler_timestamp_t start_timestamp;
    rocprofiler_timestamp_t end_timestamp;
    rocprofiler_agent_id_t dst_agent_id;
    rocprofiler_agent_id_t src_agent_id;
    uint64_t bytes;
    rocprofiler_address_t dst_address;
    rocprofiler_address_t src_address;
} rocprofiler_callback_tracing_memory_copy_data_t;

typedef struct rocprofiler_callback_tracing_memory_allocation_data_t {
    uint64_t size;
    rocprofiler_timestamp_t start_timestamp;
    rocprofiler_timestamp_t end_timestamp;
    rocprofiler_agent_id_t agent_id; /* whose memory it is */
    rocprofiler_address_t address;
    uint64_t allocation_size; /* bytes */
} rocprofiler_callback_tracing_memory_allocation_data_t;

typedef struct rocprofiler_callback_tracing_scratch_memory_data_t {
    uint64_t size;
    rocprofiler_agent_id_t agent_id;
    rocprofiler_queue_id_t queue_id;
    rocprofiler_scratch_alloc_flag_t flags;
    hsa_amd_tool_event_kind_t args_kind; /* says which member of args to read */
    rocprofiler_scratch_memory_args_t args;
} rocprofiler_callback_tracing_scratch_memory_data_t;

typedef struct rocprofiler_callback_tracing_runtime_initialization_data_t {
    uint64_t size;
    uint64_t version;  /* 10000 * major + 100 * minor + patch */
    uint64_t instance; /* how many times it had started before */
} rocprofiler_callback_tracing_runtime_initialization_data_t;

typedef struct rocprofiler_callback_tracing_hip_stream_data_t {
    uint64_t size;
    rocprofiler_stream_id_t stream_id;
    rocprofiler_address_t stream_value; /* the hipStream_t */
} rocprofiler_callback_tracing_hip_stream_data_t;

/* --- The service --- */

/* What it stores in `*user_data` on entry to a call, it finds there on exit. */
typedef void (*rocprofiler_callback_tracing_cb_t)(rocprofiler_callback_tracing_record_t record,
                                                  rocprofiler_user_data_t *user_data, void *callback_data);

/* Calls `callback` for `kind` while the context is active. An empty list of operations means all. A
 * context takes each kind once (SERVICE_ALREADY_CONFIGURED). */
ROCPROFILER_API rocprofiler_status_t rocprofiler_configure_callback_tracing_service(
    rocprofiler_context_id_t context_id, rocprofiler_callback_tracing_kind_t kind,
    const rocprofiler_tracing_operation_t *operations, size_t operations_count,
    rocprofiler_callback_tracing_cb_t callback, void *callback_args);

/* --- Names and arguments --- */

/* The name is in static storage. Either `name` or `name_len` may be NULL. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_callback_tracing_kind_name(
    rocprofiler_callback_tracing_kind_t kind, const char **name, uint64_t *name_len);

/* The same for an operation, such as "hipMemcpy". Gives KIND_NOT_FOUND or OPERATION_NOT_FOUND. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_callback_tracing_kind_operation_name(
    rocprofiler_callback_tracing_kind_t kind, rocprofiler_tracing_operation_t operation, const char **name,
    uint64_t *name_len);

/* This and the next two return 0 to go on, and anything else to stop. */
typedef int (*rocprofiler_callback_tracing_kind_cb_t)(rocprofiler_callback_tracing_kind_t kind, void *data);

typedef int (*rocprofiler_callback_tracing_kind_operation_cb_t)(rocprofiler_callback_tracing_kind_t kind,
                                                                rocprofiler_tracing_operation_t operation,
                                                                void *data);
typedef int (*rocprofiler_callback_tracing_operation_args_cb_t)(
    rocprofiler_callback_tracing_kind_t kind, rocprofiler_tracing_operation_t operation, uint32_t arg_number,
    const void *arg_value_addr, int32_t arg_indirection_count, const char *arg_type, const char *arg_name,
    const char *arg_value_str, int32_t arg_dereference_count, void *data);

/* Calls `callback` for each kind. */
ROCPROFILER_API rocprofiler_status_t
rocprofiler_iterate_callback_tracing_kinds(rocprofiler_callback_tracing_kind_cb_t callback, void *data);

/* Calls `callback` for each operation of the kind. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_iterate_callback_tracing_kind_operations(
    rocprofiler_callback_tracing_kind_t kind, rocprofiler_callback_tracing_kind_operation_cb_t callback,
    void *data);

/* Calls `callback` for each argument of a call; use it inside the tracing callback.
 * `max_dereference_count` bounds how many pointers are followed to show a value. Keep it to 1 on entry,
 * when outputs are not yet set. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_iterate_callback_tracing_kind_operation_args(
    rocprofiler_callback_tracing_record_t record, rocprofiler_callback_tracing_operation_args_cb_t callback,
    int32_t max_dereference_count, void *user_data);

#ifdef __cplusplus
}
#endif
