#include "test_tool.h"

#define KIND(name) ROCPROFILER_CALLBACK_TRACING_##name

static rocprofiler_buffer_id_t buffer;

static int argument_print(rocprofiler_callback_tracing_kind_t kind, rocprofiler_tracing_operation_t operation,
                          uint32_t number, const void *address, int32_t indirections, const char *type,
                          const char *name, const char *value, int32_t dereferences, void *unused)
{
    printf("|%s %s=%s", type, name, value);
    return 0;
}

static void call_print(rocprofiler_callback_tracing_record_t event, const char *name, int status)
{
    flockfile(stdout);
    printf("call %s -> %d", name, status);
    CHECK(rocprofiler_iterate_callback_tracing_kind_operation_args(event, argument_print, 1, NULL));
    putchar('\n');
    funlockfile(stdout);
}

static void on_event(rocprofiler_callback_tracing_record_t event, rocprofiler_user_data_t *user_data,
                     void *unused)
{
    const char *name;
    CHECK(rocprofiler_query_callback_tracing_kind_operation_name(event.kind, event.operation, &name, NULL));
    const rocprofiler_callback_tracing_hsa_api_data_t *hsa = event.payload;
    const rocprofiler_callback_tracing_hip_api_data_t *hip = event.payload;
    const rocprofiler_callback_tracing_hip_stream_data_t *stream = event.payload;
    const rocprofiler_callback_tracing_code_object_host_kernel_symbol_register_data_t *host = event.payload;
    if (event.phase == ROCPROFILER_CALLBACK_PHASE_ENTER && event.kind != KIND(CODE_OBJECT))
        return;
    if (event.kind == KIND(HSA_CORE_API))
        call_print(event, name, (int)hsa->retval.hsa_status_t_retval);
    else if (event.kind == KIND(HIP_RUNTIME_API))
        call_print(event, name, (int)hip->retval.hipError_t_retval);
    else if (event.kind == KIND(HIP_STREAM))
        printf("%s %" PRIu64 "\n", name, stream->stream_id.handle);
    else if (event.operation == ROCPROFILER_CODE_OBJECT_HOST_KERNEL_SYMBOL_REGISTER)
        printf("host_function %s\n", host->device_function);
    else if (event.operation == ROCPROFILER_CODE_OBJECT_LOAD)
        printf("%s %s\n", event.phase == ROCPROFILER_CALLBACK_PHASE_LOAD ? "load" : "unload",
               ((const rocprofiler_callback_tracing_code_object_load_data_t *)event.payload)->uri);
}

static void on_records(rocprofiler_context_id_t context, rocprofiler_buffer_id_t id,
                       rocprofiler_record_header_t **headers, size_t count, void *unused, uint64_t dropped)
{
    for (size_t i = 0; i < count; i++) {
        const wavetap_dispatch_record_t *kernel = headers[i]->payload;
        const rocprofiler_buffer_tracing_hip_api_ext_record_t *call = headers[i]->payload;
        if (headers[i]->kind == ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH)
            printf("kernel %" PRIu64 " %" PRIu64 "\n", kernel->details.graph_id,
                   kernel->details.graph_node_id);
        else if (call->operation == ROCPROFILER_HIP_RUNTIME_API_ID_hipMalloc)
            printf("buffered_malloc %zu %d\n", call->args.hipMalloc.size,
                   call->start_timestamp && call->start_timestamp < call->end_timestamp);
    }
}

static void on_table(rocprofiler_intercept_table_t type, uint64_t version, uint64_t instance, void **tables,
                     uint64_t count, void *unused)
{
    const char *name;
    CHECK(rocprofiler_query_intercept_table_name(type, &name, NULL));
    printf("table %s %" PRIu64 " %" PRIu64 "\n", name, version, instance);
    const struct gpus gpus = gpus_list();
    for (size_t i = 0; i < gpus.count && type == ROCPROFILER_HSA_TABLE; i++) {
        uint64_t handle;
        rocprofiler_agent_id_t back;
        if (wavetap_agent_to_runtime(gpus.all[i]->id, WAVETAP_RUNTIME_HSA, &handle))
            continue;
        CHECK(wavetap_agent_from_runtime(WAVETAP_RUNTIME_HSA, handle, &back));
        assert(back.handle == gpus.all[i]->id.handle);
        printf("agent %" PRIu64 " {handle=%" PRIu64 "}\n", (uint64_t)gpus.all[i]->gpu_id, handle);
    }
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *unused)
{
    rocprofiler_context_id_t context = {0};
    CHECK(rocprofiler_create_context(&context));
    const rocprofiler_callback_tracing_kind_t kinds[] = {KIND(HIP_RUNTIME_API), KIND(HIP_STREAM),
                                                         KIND(CODE_OBJECT)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        CHECK(rocprofiler_configure_callback_tracing_service(context, kinds[i], NULL, 0, on_event, NULL));
    const rocprofiler_tracing_operation_t queue_create = ROCPROFILER_HSA_CORE_API_ID_hsa_queue_create;
    CHECK(rocprofiler_configure_callback_tracing_service(context, KIND(HSA_CORE_API), &queue_create, 1,
                                                         on_event, NULL));
    CHECK(rocprofiler_create_buffer(context, 1 << 16, 1 << 15, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_records,
                                    NULL, &buffer));
    CHECK(rocprofiler_configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH,
                                                       NULL, 0, buffer));
    CHECK(rocprofiler_configure_buffer_tracing_service(
        context, ROCPROFILER_BUFFER_TRACING_HIP_RUNTIME_API_EXT, NULL, 0, buffer));
    CHECK(rocprofiler_at_intercept_table_registration(
        on_table, ROCPROFILER_HSA_TABLE | ROCPROFILER_HIP_RUNTIME_TABLE, NULL));
    CHECK(rocprofiler_start_context(context));
    return 0;
}

static void finalize(void *unused)
{
    CHECK(rocprofiler_flush_buffer(buffer));
}

TOOL(initialize, finalize)
