/* An SDK tool that prints a line for each launch, kernel, code object and stream. */
#include <rocprofiler-sdk/rocprofiler.h>
#include <wavetap/sdk.h>

#include <inttypes.h>
#include <stdio.h>

#define KIND(name) ROCPROFILER_CALLBACK_TRACING_##name

static void on_event(rocprofiler_callback_tracing_record_t event, rocprofiler_user_data_t *user_data,
                     void *unused)
{
    const rocprofiler_callback_tracing_code_object_load_data_t *object = event.payload;
    const rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t *symbol = event.payload;
    if (event.kind == KIND(HIP_STREAM)) {
        printf("stream %d %" PRIu64 "\n", event.operation,
               ((const rocprofiler_callback_tracing_hip_stream_data_t *)event.payload)->stream_id.handle);
    } else if (event.kind == KIND(KERNEL_DISPATCH) && event.phase != ROCPROFILER_CALLBACK_PHASE_EXIT) {
        const wavetap_dispatch_data_t *data = event.payload;
        const rocprofiler_kernel_dispatch_info_t *info = &data->base.dispatch_info;
        uint64_t ordinal = UINT64_MAX;
        wavetap_agent_to_runtime(info->agent_id, WAVETAP_RUNTIME_CUDA, &ordinal);
        if (event.phase == ROCPROFILER_CALLBACK_PHASE_ENTER)
            user_data->value = info->dispatch_id;
        printf("%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %u %u\n",
               event.phase == ROCPROFILER_CALLBACK_PHASE_ENTER ? "enqueue" : "complete", info->dispatch_id,
               user_data->value, info->kernel_id, ordinal, data->details.stream_id.handle, info->grid_size.x,
               info->group_segment_size);
    } else if (event.kind == KIND(CODE_OBJECT) && event.phase == ROCPROFILER_CALLBACK_PHASE_LOAD) {
        if (event.operation == ROCPROFILER_CODE_OBJECT_LOAD)
            printf("object %" PRIu64 " %.3s\n", object->code_object_id,
                   (const char *)object->memory_base + 1);
        else
            printf("symbol %" PRIu64 " %" PRIu64 " %s\n", symbol->kernel_id, symbol->code_object_id,
                   symbol->kernel_name);
    }
}

static int initialize(rocprofiler_client_finalize_t finalize, void *unused)
{
    const rocprofiler_callback_tracing_kind_t kinds[] = {KIND(KERNEL_DISPATCH), KIND(CODE_OBJECT),
                                                         KIND(HIP_STREAM)};
    rocprofiler_context_id_t context = {0};
    rocprofiler_agent_id_t agent;
    wavetap_agent_from_runtime(WAVETAP_RUNTIME_CUDA, 0, &agent); /* must not hang inside cuInit */
    rocprofiler_create_context(&context);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        rocprofiler_configure_callback_tracing_service(context, kinds[i], NULL, 0, on_event, NULL);
    return rocprofiler_start_context(context);
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *runtime_version,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t *client_id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize};
    return &result;
}
