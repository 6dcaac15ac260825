/* The types of the HSA runtime that this interface mentions: the real ones where ROCm is on the include
 * path, and otherwise ones of the same names and layouts. Each real header is sought by itself, since
 * older releases lack some. */
#pragma once

#include <stdint.h>

#if __has_include(<hsa/hsa.h>)
#include <hsa/hsa.h>
#elif !defined(HSA_RUNTIME_INC_HSA_H_)

typedef enum {
    HSA_STATUS_SUCCESS,
    HSA_STATUS_INFO_BREAK,
    HSA_STATUS_ERROR = 0x1000, /* the particular errors follow it */
} hsa_status_t;

typedef struct hsa_agent_s {
    uint64_t handle;
} hsa_agent_t;

typedef int64_t hsa_signal_value_t;
typedef struct hsa_queue_s hsa_queue_t;

#endif

#if __has_include(<hsa/hsa_ext_amd.h>)
#include <hsa/hsa_ext_amd.h>
#elif defined(HSA_RUNTIME_INC_HSA_H_) /* found without its folder */
#include <hsa_ext_amd.h>
#endif

#if __has_include(<hsa/hsa_ext_finalize.h>)
#include <hsa/hsa_ext_finalize.h>
#elif defined(HSA_RUNTIME_INC_HSA_H_)
#include <hsa_ext_finalize.h>
#else

typedef struct hsa_ext_program_s {
    uint64_t handle;
} hsa_ext_program_t;

typedef struct BrigModuleHeader *hsa_ext_module_t;

#endif

#if __has_include(<hsa/hsa_amd_tool.h>)
#include <hsa/hsa_amd_tool.h>
#elif !defined(HSA_RUNTIME_AMD_TOOL_EVENTS_H_)

typedef enum {
    HSA_AMD_TOOL_EVENT_MIN,
    HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_START,
    HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_END,
    HSA_AMD_TOOL_EVENT_SCRATCH_FREE_START,
    HSA_AMD_TOOL_EVENT_SCRATCH_FREE_END,
    HSA_AMD_TOOL_EVENT_SCRATCH_ASYNC_RECLAIM_START,
    HSA_AMD_TOOL_EVENT_SCRATCH_ASYNC_RECLAIM_END,
    HSA_AMD_TOOL_EVENT_MAX,
} hsa_amd_tool_event_kind_t;

#endif
