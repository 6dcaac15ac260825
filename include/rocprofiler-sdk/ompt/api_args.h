/* The arguments of an OpenMP event. Their union has its size, but not its members. */
#pragma once

#include <rocprofiler-sdk/foreign/ompt.h>

#include <stdint.h>

/* The OpenMP runtime's inquiry functions. */
typedef struct rocprofiler_ompt_callback_functions_t {
    ompt_enumerate_states_t ompt_enumerate_states;
    ompt_enumerate_mutex_impls_t ompt_enumerate_mutex_impls;
    ompt_get_thread_data_t ompt_get_thread_data;
    ompt_get_num_places_t ompt_get_num_places;
    ompt_get_place_proc_ids_t ompt_get_place_proc_ids;
    ompt_get_place_num_t ompt_get_place_num;
    ompt_get_partition_place_nums_t ompt_get_partition_place_nums;
    ompt_get_proc_id_t ompt_get_proc_id;
    ompt_get_state_t ompt_get_state;
    ompt_get_parallel_info_t ompt_get_parallel_info;
    ompt_get_task_info_t ompt_get_task_info;
    ompt_get_task_memory_t ompt_get_task_memory;
    ompt_get_num_devices_t ompt_get_num_devices;
    ompt_get_num_procs_t ompt_get_num_procs;
    ompt_get_target_info_t ompt_get_target_info;
    ompt_get_unique_id_t ompt_get_unique_id;
} rocprofiler_ompt_callback_functions_t;

/* An empty struct would differ in size between C and C++. */
typedef struct rocprofiler_ompt_no_args {
    char empty;
} rocprofiler_ompt_no_args;

typedef union rocprofiler_ompt_args_t {
    uint64_t opaque[16];
} rocprofiler_ompt_args_t;
