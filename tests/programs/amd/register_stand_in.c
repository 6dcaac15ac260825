/* Hands ROCr's tables to the SDK as rocprofiler-register does, which no packaged ROCr is built with. */
#include "base/macros.h"

#include <stdbool.h>

int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t count);

EXPORTED bool OnLoad(void *root, uint64_t major, uint64_t failed_count, const char *const *failed_names)
{
    return rocprofiler_set_api_table("hsa", 11400, 0, &root, 1) == 0;
}
