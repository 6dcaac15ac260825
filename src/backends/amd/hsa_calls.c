/* Traces HSA's calls. */
#include "backends/amd/api_calls.h"
#include "backends/amd/hsa_hooks.h"

typedef rocprofiler_hsa_api_args_t arguments;
typedef rocprofiler_callback_tracing_hsa_api_data_t payload;

DESCRIBE_CALLS(HSA_CORE_API)
DESCRIBE_CALLS(HSA_AMD_EXT_API)
DESCRIBE_CALLS(HSA_IMAGE_EXT_API)
DESCRIBE_CALLS(HSA_FINALIZE_EXT_API)

static struct hsa_functions inner;

#define WRAPPER(domain, name, role, type, result, parameters, names, described)                     \
    static type traced_##name parameters                                                            \
    {                                                                                               \
        payload traced;                                                                             \
        traced.size = sizeof traced;                                                                \
        traced.args.name = (__typeof__(traced.args.name)){UNWRAP names};                            \
        traced.retval.uint64_t_retval = 0;                                                          \
        struct call call;                                                                           \
        const bool heard = call_enter(&call, DOMAIN_##domain, OPERATION_OF(domain, name), &traced); \
        STORE_##result inner.name names;                                                            \
        if (heard)                                                                                  \
            call_exit(&call);                                                                       \
        GIVE_##result;                                                                              \
    }
HSA_CALLS(WRAPPER)

#define INSTALL(domain, name, ...)                                   \
    if (sdk_configured(DOMAIN_##domain, OPERATION_OF(domain, name))) \
        table->name = traced_##name;

void hsa_trace_calls(struct hsa_functions *table)
{
    inner = *table;
    HSA_CALLS(INSTALL)
}
