/* client_papi SDK device|dispatch: as PAPI's rocp_sdk component does. It opens the SDK with dlopen, looks
 * only at GPU agents, lists their counters with their dimensions, and reads one while ROCTx pauses and
 * resumes. */
#include "client.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <dlfcn.h>
#include <string.h>

enum { MAX_RECORDS = 4096 };

static void *sdk;
static bool by_dispatch;
static rocprofiler_agent_id_t gpu;
static rocprofiler_context_id_t context, control_context;
static rocprofiler_counter_id_t counter;
static rocprofiler_counter_config_id_t config;
static rocprofiler_counter_record_dimension_info_t dimension;
static _Atomic int readings;
static _Atomic double total;

static rocprofiler_status_t find_gpu(rocprofiler_agent_version_t version, const void **agents, size_t count,
                                     void *unused)
{
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_agent_v0_t *agent = agents[i];
        if (agent->type == ROCPROFILER_AGENT_TYPE_GPU && !gpu.handle)
            gpu = agent->id;
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

static rocprofiler_status_t keep_dimension(rocprofiler_counter_id_t id,
                                           const rocprofiler_counter_record_dimension_info_t *all,
                                           size_t count, void *unused)
{
    require(count && all->name && all->instance_size);
    if (id.handle == counter.handle)
        dimension = *all;
    return ROCPROFILER_STATUS_SUCCESS;
}

static rocprofiler_status_t list_events(rocprofiler_agent_id_t agent, rocprofiler_counter_id_t *counters,
                                        size_t count, void *unused)
{
    for (size_t i = 0; i < count; i++) {
        rocprofiler_counter_info_v0_t info;
        ok(SDK(query_counter_info)(counters[i], ROCPROFILER_COUNTER_INFO_VERSION_0, &info));
        require(info.description);
        if (!strcmp(info.name, "task_clock"))
            counter = info.id;
        ok(SDK(iterate_counter_dimensions)(info.id, keep_dimension, NULL));
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

static double sum_instances(const rocprofiler_counter_record_t *records, size_t count)
{
    size_t instances, position;
    ok(SDK(query_counter_instance_count)(gpu, counter, &instances));
    require(count == instances);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        rocprofiler_counter_id_t id;
        ok(SDK(query_record_counter_id)(records[i].id, &id));
        ok(SDK(query_record_dimension_position)(records[i].id, dimension.id, &position));
        require(id.handle == counter.handle && position < dimension.instance_size);
        sum += records[i].counter_value;
    }
    readings++;
    return sum;
}

static void choose_for_device(rocprofiler_context_id_t id, rocprofiler_agent_id_t agent,
                              rocprofiler_device_counting_agent_cb_t choose, void *unused)
{
    ok(choose(id, config));
}

static void choose_for_dispatch(rocprofiler_dispatch_counting_service_data_t dispatch,
                                rocprofiler_counter_config_id_t *chosen, rocprofiler_user_data_t *user_data,
                                void *unused)
{
    *chosen = config;
}

static void on_values(rocprofiler_dispatch_counting_service_data_t dispatch,
                      rocprofiler_counter_record_t *records, size_t count, rocprofiler_user_data_t user_data,
                      void *unused)
{
    total = total + sum_instances(records, count);
}

static void on_control(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *data,
                       void *unused)
{
    if (record.phase != ROCPROFILER_CALLBACK_PHASE_ENTER)
        return;
    const bool pausing = record.operation == ROCPROFILER_MARKER_CONTROL_API_ID_roctxProfilerPause;
    ok(pausing ? SDK(stop_context)(context) : SDK(start_context)(context));
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *unused)
{
    ok(SDK(query_available_agents)(ROCPROFILER_AGENT_INFO_VERSION_0, find_gpu, sizeof(rocprofiler_agent_t),
                                   NULL));
    require(gpu.handle);
    ok(SDK(create_context)(&context));
    ok(by_dispatch ? SDK(configure_callback_dispatch_counting_service)(context, choose_for_dispatch, NULL,
                                                                       on_values, NULL)
                   : SDK(configure_device_counting_service)(context, (rocprofiler_buffer_id_t){0}, gpu,
                                                            choose_for_device, NULL));
    ok(SDK(create_context)(&control_context));
    ok(SDK(configure_callback_tracing_service)(
        control_context, ROCPROFILER_CALLBACK_TRACING_MARKER_CONTROL_API, NULL, 0, on_control, NULL));
    ok(SDK(start_context)(control_context));
    return 0;
}

static DEFINE_CONFIGURE(configure, initialize)

    static rocprofiler_status_t sample(void)
{
    static rocprofiler_counter_record_t records[MAX_RECORDS];
    size_t count = MAX_RECORDS;
    const rocprofiler_status_t status = SDK(sample_device_counting_service)(
        context, (rocprofiler_user_data_t){0}, ROCPROFILER_COUNTER_FLAG_NONE, records, &count);
    if (status == ROCPROFILER_STATUS_SUCCESS)
        total = sum_instances(records, count);
    return status;
}

int main(int count, char **words)
{
    require(count == 3 && (sdk = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL)));
    by_dispatch = !strcmp(words[2], "dispatch");
    ok(SDK(force_configure)(configure));
    const struct rig rig = rig_open(0);
    ok(SDK(iterate_agent_supported_counters)(gpu, list_events, NULL));
    ok(SDK(create_counter_config)(gpu, &counter, 1, &config));

    ok(SDK(start_context)(context));
    rig_tick(&rig, 3);
    roctxProfilerPause(0);
    rig_tick(&rig, 50);
    require(by_dispatch || sample() == ROCPROFILER_STATUS_ERROR_CONTEXT_NOT_STARTED);
    roctxProfilerResume(0);
    rig_tick(&rig, 4);
    require(by_dispatch || sample() == ROCPROFILER_STATUS_SUCCESS);
    ok(SDK(stop_context)(context));
    ok(SDK(destroy_counter_config)(config));
    printf("%d readings, %s\n", readings, total > 0 ? "time passed" : "no time");
    return 0;
}
