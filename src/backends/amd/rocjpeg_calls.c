#include "backends/amd/library_tables.h"
#include "rocjpeg_call_lists.h"

typedef rocprofiler_rocjpeg_api_args_t arguments;
typedef rocprofiler_callback_tracing_rocjpeg_api_data_t payload;

static void (*inner[OPERATION_OF(ROCJPEG_API, LAST)])(void);

DESCRIBE_CALLS(ROCJPEG_API)
ROCJPEG_CALLS(PLAIN_WRAPPER)

static void (*const wrappers[])(void) = {ROCJPEG_CALLS(WRAPPER_ENTRY)};

const struct library rocjpeg_library = {"rocjpeg",
                                        ROCPROFILER_ROCJPEG_TABLE,
                                        ROCPROFILER_RUNTIME_INITIALIZATION_ROCJPEG,
                                        DOMAIN_ROCJPEG_API,
                                        DOMAIN_ROCJPEG_API,
                                        COUNT_OF(wrappers),
                                        wrappers,
                                        inner};
