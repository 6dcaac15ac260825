/* An SDK tool that prints one counter for each kernel, on any vendor:
 *
 *     (eval "$(wavetap env build/examples/libcount_kernels.so)"; COUNTER=task_clock build/examples/heat)
 */
#include "example.h"

#include <inttypes.h>

static struct search found;
static rocprofiler_counter_config_id_t config;

/* Runs before each kernel. One that is given no config is left alone. */
static void choose(rocprofiler_dispatch_counting_service_data_t dispatch,
                   rocprofiler_counter_config_id_t *chosen, rocprofiler_user_data_t *user_data, void *data)
{
    if (dispatch.dispatch_info.agent_id.handle == found.agent.handle)
        *chosen = config;
}

/* There is a record for each instance of the counter. */
static void print(rocprofiler_dispatch_counting_service_data_t dispatch,
                  rocprofiler_counter_record_t *records, size_t count, rocprofiler_user_data_t user_data,
                  void *data)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += records[i].counter_value;
    fprintf(stderr, "dispatch %" PRIu64 ": %s %.0f\n", dispatch.dispatch_info.dispatch_id, found.name, total);
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *data)
{
    rocprofiler_context_id_t context = {0};
    found = find_counter(getenv("COUNTER") ? getenv("COUNTER") : "task_clock");
    check(rocprofiler_create_counter_config(found.agent, &found.counter, 1, &config));
    check(rocprofiler_create_context(&context));
    check(rocprofiler_configure_callback_dispatch_counting_service(context, choose, NULL, print, NULL));
    check(rocprofiler_start_context(context));
    return 0;
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *runtime_version,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t *client_id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, NULL, NULL};
    client_id->name = "count_kernels";
    return &result;
}
