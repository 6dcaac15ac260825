/* A tool of the SDK in the same process as the v2 API, which calls all the functions whose names they share.
 * It is a library, so that each side is linked against its own. */
#include "../opencl/rig.h"
#include "base/macros.h"

#include <rocprofiler-sdk/rocprofiler.h>
#include <wavetap/counters.h>

#include <string.h>

#define ok(call) require((call) == ROCPROFILER_STATUS_SUCCESS)

static rocprofiler_buffer_id_t buffer;
static rocprofiler_agent_id_t agent;
static size_t seen;

static void on_kernels(rocprofiler_context_id_t context, rocprofiler_buffer_id_t source,
                       rocprofiler_record_header_t **headers, size_t count, void *unused, uint64_t dropped)
{
    agent =
        ((rocprofiler_buffer_tracing_kernel_dispatch_record_t *)headers[0]->payload)->dispatch_info.agent_id;
    seen += count;
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *unused)
{
    rocprofiler_context_id_t context = {0};
    ok(rocprofiler_create_context(&context));
    ok(rocprofiler_create_buffer(context, 1 << 16, 1 << 16, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_kernels,
                                 NULL, &buffer));
    ok(rocprofiler_configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, NULL,
                                                    0, buffer));
    ok(rocprofiler_start_context(context));
    return 0;
}

static rocprofiler_tool_configure_result_t *configure(uint32_t version, const char *runtime_version,
                                                      uint32_t priority, rocprofiler_client_id_t *client_id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize};
    return &result;
}

EXPORTED void sdk_tool_start(void)
{
    ok(rocprofiler_force_configure(configure));
}

EXPORTED void sdk_tool_check(unsigned kernels)
{
    rocprofiler_counter_id_t counter;
    rocprofiler_counter_info_v0_t info;
    rocprofiler_timestamp_t now;
    ok(rocprofiler_flush_buffer(buffer));
    ok(rocprofiler_destroy_buffer(buffer));
    ok(rocprofiler_get_timestamp(&now));
    ok(wavetap_find_counter(agent, "task_clock", &counter));
    ok(rocprofiler_query_counter_info(counter, ROCPROFILER_COUNTER_INFO_VERSION_0, &info));
    require(seen == kernels && !strcmp(info.name, "task_clock"));
    puts("the SDK's tool saw them too");
}
