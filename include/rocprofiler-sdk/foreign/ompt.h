/* The types of OpenMP's tool interface that this one mentions: the real ones where the compiler has them,
 * and otherwise ones of the same names and layouts, as the OpenMP 5.0 standard gives them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#if __has_include(<omp-tools.h>)
#include <omp-tools.h>
#elif !defined(__OMPT__)

typedef union ompt_data_t {
    uint64_t value;
    void *ptr;
} ompt_data_t;

typedef uint64_t ompt_id_t;
typedef uint64_t ompt_wait_id_t;
typedef struct ompt_frame_t ompt_frame_t;
typedef struct ompt_start_tool_result_t ompt_start_tool_result_t;

typedef int (*ompt_enumerate_states_t)(int current_state, int *next_state, const char **next_state_name);
typedef int (*ompt_enumerate_mutex_impls_t)(int current_impl, int *next_impl, const char **next_impl_name);
typedef ompt_data_t *(*ompt_get_thread_data_t)(void);
typedef int (*ompt_get_num_places_t)(void);
typedef int (*ompt_get_place_proc_ids_t)(int place_num, int ids_size, int *ids);
typedef int (*ompt_get_place_num_t)(void);
typedef int (*ompt_get_partition_place_nums_t)(int place_nums_size, int *place_nums);
typedef int (*ompt_get_proc_id_t)(void);
typedef int (*ompt_get_state_t)(ompt_wait_id_t *wait_id);
typedef int (*ompt_get_parallel_info_t)(int ancestor_level, ompt_data_t **parallel_data, int *team_size);
typedef int (*ompt_get_task_info_t)(int ancestor_level, int *flags, ompt_data_t **task_data,
                                    ompt_frame_t **task_frame, ompt_data_t **parallel_data, int *thread_num);
typedef int (*ompt_get_task_memory_t)(void **addr, size_t *size, int block);
typedef int (*ompt_get_num_devices_t)(void);
typedef int (*ompt_get_num_procs_t)(void);
typedef int (*ompt_get_target_info_t)(uint64_t *device_num, ompt_id_t *target_id, ompt_id_t *host_op_id);
typedef uint64_t (*ompt_get_unique_id_t)(void);

#endif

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
