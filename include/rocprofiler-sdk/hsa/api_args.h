#pragma once

#include <rocprofiler-sdk/foreign/hsa.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rocprofiler_hsa_api_no_args {
    char empty;
} rocprofiler_hsa_api_no_args;

typedef union rocprofiler_hsa_api_retval_t {
    uint64_t uint64_t_retval;
    uint32_t uint32_t_retval;
    hsa_signal_value_t hsa_signal_value_t_retval;
    hsa_status_t hsa_status_t_retval;
} rocprofiler_hsa_api_retval_t;

typedef hsa_status_t (*hsa_ext_program_iterate_modules_cb_t)(hsa_ext_program_t program,
                                                             hsa_ext_module_t module, void *data);
typedef void (*hsa_amd_queue_intercept_packet_writer)(const void *pkts, uint64_t pkt_count);
typedef void (*hsa_amd_queue_intercept_handler)(const void *pkts, uint64_t pkt_count, uint64_t user_pkt_index,
                                                void *data, hsa_amd_queue_intercept_packet_writer writer);
typedef void (*hsa_amd_runtime_queue_notifier)(const hsa_queue_t *queue, hsa_agent_t agent, void *data);

typedef union rocprofiler_hsa_api_args_t {
    uint64_t opaque[24];
} rocprofiler_hsa_api_args_t;

#ifdef __cplusplus
}
#endif
