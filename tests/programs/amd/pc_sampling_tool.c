/* Samples the first GPU every 10 us, by host trap. With PAUSE_AT it stops and starts again before that
 * dispatch. */
#include "test_tool.h"

static rocprofiler_context_id_t context, constant_context;
static rocprofiler_buffer_id_t buffer;

static void on_records(rocprofiler_context_id_t id, rocprofiler_buffer_id_t buffer_id,
                       rocprofiler_record_header_t **headers, size_t count, void *unused, uint64_t dropped)
{
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_pc_sampling_record_host_trap_v0_t *sample = headers[i]->payload;
        assert(headers[i]->kind == ROCPROFILER_PC_SAMPLING_RECORD_HOST_TRAP_V0_SAMPLE);
        printf("sample %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", sample->dispatch_id,
               sample->correlation_id.internal, sample->pc.code_object_id, sample->pc.code_object_offset);
    }
}

static void on_event(rocprofiler_callback_tracing_record_t event, rocprofiler_user_data_t *user_data,
                     void *unused)
{
    const rocprofiler_callback_tracing_kernel_dispatch_data_t *kernel = event.payload;
    const char *pause_at = getenv("PAUSE_AT");
    if (event.operation == ROCPROFILER_KERNEL_DISPATCH_COMPLETE) {
        printf("kernel %" PRIu64 " %" PRIu64 " %u\n", kernel->dispatch_info.dispatch_id,
               event.correlation_id.internal, kernel->dispatch_info.grid_size.x);
    } else if (pause_at && event.phase == ROCPROFILER_CALLBACK_PHASE_ENTER &&
               kernel->dispatch_info.dispatch_id == strtoull(pause_at, NULL, 10)) {
        CHECK(rocprofiler_stop_context(context));
        CHECK(rocprofiler_start_context(context));
    }
}

static rocprofiler_status_t offers_print(const rocprofiler_pc_sampling_configuration_t *offers, size_t count,
                                         void *unused)
{
    for (size_t i = 0; i < count; i++)
        printf("offer %s %zu\n",
               offers[i].method == ROCPROFILER_PC_SAMPLING_METHOD_HOST_TRAP ? "host_trap" : "stochastic",
               offers[i].min_interval);
    return ROCPROFILER_STATUS_SUCCESS;
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *unused)
{
    const rocprofiler_agent_id_t agent = gpus_list().all[0]->id;
    CHECK(rocprofiler_query_pc_sampling_agent_configurations(agent, offers_print, NULL));
    CHECK(rocprofiler_create_context(&context));
    CHECK(rocprofiler_create_context(&constant_context));
    CHECK(rocprofiler_create_buffer(context, 1 << 16, 1 << 15, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_records,
                                    NULL, &buffer));
    CHECK(rocprofiler_configure_pc_sampling_service(context, agent, ROCPROFILER_PC_SAMPLING_METHOD_HOST_TRAP,
                                                    ROCPROFILER_PC_SAMPLING_UNIT_TIME, 10, buffer, 0));
    CHECK(rocprofiler_configure_callback_tracing_service(
        constant_context, ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH, NULL, 0, on_event, NULL));
    CHECK(rocprofiler_start_context(constant_context));
    CHECK(rocprofiler_start_context(context));
    return 0;
}

static void finalize(void *unused)
{
    CHECK(rocprofiler_flush_buffer(buffer));
}

TOOL(initialize, finalize)
