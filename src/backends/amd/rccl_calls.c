#include "backends/amd/library_tables.h"
#include "rccl_call_lists.h"

typedef rocprofiler_rccl_api_args_t arguments;
typedef rocprofiler_callback_tracing_rccl_api_data_t payload;

static void (*inner[OPERATION_OF(RCCL_API, LAST)])(void);

DESCRIBE_CALLS(RCCL_API)
RCCL_CALLS(PLAIN_WRAPPER)

static void (*const wrappers[])(void) = {RCCL_CALLS(WRAPPER_ENTRY)};

const struct library rccl_library = {"rccl",
                                     ROCPROFILER_RCCL_TABLE,
                                     ROCPROFILER_RUNTIME_INITIALIZATION_RCCL,
                                     DOMAIN_RCCL_API,
                                     DOMAIN_RCCL_API,
                                     COUNT_OF(wrappers),
                                     wrappers,
                                     inner};
