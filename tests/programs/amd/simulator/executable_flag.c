/* ROCr 6.3 asks the driver to make all memory executable, where later releases pass on the caller's flag.
 * Named first in HSA_TOOLS_LIB, this makes it as strict as they are. */
#include "simulator.h"

#include <hsa/hsa_ext_amd.h>

enum { VERSION_WORDS = 2, AMD_EXT_TABLE = 1, POOL_ALLOCATE_ENTRY = 13 };

EXPORTED void **simulator_amd_functions; /* for the benchmark */
static __typeof__(hsa_amd_memory_pool_allocate) *real_allocate;

static hsa_status_t pool_allocate(hsa_amd_memory_pool_t pool, size_t size, uint32_t flags, void **memory)
{
    memory_is_for_data = !(flags & HSA_AMD_MEMORY_POOL_EXECUTABLE_FLAG);
    const hsa_status_t status = real_allocate(pool, size, flags, memory);
    memory_is_for_data = false;
    return status;
}

EXPORTED bool OnLoad(void ***root, uint64_t version, uint64_t failed_count, const char *const *failed_names)
{
    simulator_amd_functions = root[VERSION_WORDS + AMD_EXT_TABLE] + VERSION_WORDS;
    void **entry = &simulator_amd_functions[POOL_ALLOCATE_ENTRY];
    real_allocate = *entry;
    *entry = pool_allocate;
    return true;
}
