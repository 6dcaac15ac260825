/* The types of RCCL that this interface mentions, under names that never clash with RCCL's or NCCL's: the
 * real ones where RCCL is on the include path or either has been included, and otherwise their layouts. */
#pragma once

#include <rocprofiler-sdk/hip/api_args.h>

#if __has_include(<rccl/rccl.h>) && defined(HIP_INCLUDE_HIP_HIP_RUNTIME_API_H)
#include <rccl/rccl.h>
#endif

#ifdef NCCL_H_
typedef ncclComm_t rocprofiler_rccl_comm_t;
typedef ncclConfig_t rocprofiler_rccl_config_t;
typedef ncclDataType_t rocprofiler_rccl_data_type_t;
typedef ncclRedOp_t rocprofiler_rccl_reduction_t;
typedef ncclResult_t rocprofiler_rccl_result_t;
typedef ncclUniqueId rocprofiler_rccl_unique_id_t;
#else
typedef struct ncclComm *rocprofiler_rccl_comm_t;
typedef void rocprofiler_rccl_config_t;
typedef int rocprofiler_rccl_data_type_t;
typedef int rocprofiler_rccl_reduction_t;
typedef int rocprofiler_rccl_result_t;
typedef struct {
    char internal[128];
} rocprofiler_rccl_unique_id_t;
#endif
