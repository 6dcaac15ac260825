/* Named in HSA_TOOLS_LIB before the SDK, this has ROCr refuse the times of every second kernel. */
#include "base/macros.h"

#include <hsa/hsa_ext_amd.h>
#include <stdatomic.h>

enum { VERSION_WORDS = 2, AMD_EXT_TABLE = 1, DISPATCH_TIME_ENTRY = 4 };

static __typeof__(hsa_amd_profiling_get_dispatch_time) *real_dispatch_time;

static hsa_status_t dispatch_time(hsa_agent_t agent, hsa_signal_t signal,
                                  hsa_amd_profiling_dispatch_time_t *time)
{
    static atomic_uint calls;
    return calls++ % 2 ? HSA_STATUS_ERROR : real_dispatch_time(agent, signal, time);
}

EXPORTED bool OnLoad(void ***root, uint64_t version, uint64_t failed_count, const char *const *failed_names)
{
    void **entry = root[VERSION_WORDS + AMD_EXT_TABLE] + VERSION_WORDS + DISPATCH_TIME_ENTRY;
    real_dispatch_time = *entry;
    *entry = dispatch_time;
    return true;
}
