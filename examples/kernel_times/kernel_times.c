/* An SDK tool that prints each kernel's launches and total time when the program ends, on any vendor:
 *
 *     (eval "$(wavetap env build/examples/libkernel_times.so)"; build/examples/heat)
 */
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#include <inttypes.h>
#include <stdio.h>

enum { MAX_KERNELS = 1 << 16, BUFFER_SIZE = 1 << 20 };

/* By kernel id. The SDK counts those from 1, and keeps the names for good. */
static struct {
    const char *name;
    uint64_t launches, total_ns;
} kernels[MAX_KERNELS];

static rocprofiler_buffer_id_t buffer;

/* Called as it happens, before any record of that kernel. */
static void on_symbol(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *user_data,
                      void *data)
{
    const rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t *symbol = record.payload;
    if (record.phase == ROCPROFILER_CALLBACK_PHASE_LOAD && symbol->kernel_id < MAX_KERNELS)
        kernels[symbol->kernel_id].name = symbol->kernel_name;
}

/* Called later, on a thread of the SDK's. */
static void on_dispatches(rocprofiler_context_id_t context, rocprofiler_buffer_id_t source,
                          rocprofiler_record_header_t **headers, size_t count, void *data, uint64_t dropped)
{
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_buffer_tracing_kernel_dispatch_record_t *dispatch = headers[i]->payload;
        const uint64_t id = dispatch->dispatch_info.kernel_id;
        if (id < MAX_KERNELS) {
            kernels[id].launches++;
            kernels[id].total_ns += dispatch->end_timestamp - dispatch->start_timestamp;
        }
    }
}

static void check(rocprofiler_status_t status)
{
    if (status != ROCPROFILER_STATUS_SUCCESS)
        fprintf(stderr, "kernel_times: %s\n", rocprofiler_get_status_string(status));
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *data)
{
    const rocprofiler_tracing_operation_t symbols = ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER;
    rocprofiler_context_id_t context = {0};
    check(rocprofiler_create_context(&context));
    check(rocprofiler_configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT,
                                                         &symbols, 1, on_symbol, NULL));
    check(rocprofiler_create_buffer(context, BUFFER_SIZE, BUFFER_SIZE / 2, ROCPROFILER_BUFFER_POLICY_LOSSLESS,
                                    on_dispatches, NULL, &buffer));
    check(rocprofiler_configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH,
                                                       NULL, 0, buffer));
    check(rocprofiler_start_context(context));
    return 0;
}

static void finalize(void *data)
{
    check(rocprofiler_flush_buffer(buffer));
    for (size_t id = 0; id < MAX_KERNELS; id++) {
        if (kernels[id].launches)
            fprintf(stderr, "%8" PRIu64 " launches %12" PRIu64 " ns  %s\n", kernels[id].launches,
                    kernels[id].total_ns, kernels[id].name);
    }
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *runtime_version,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t *client_id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize, NULL};
    client_id->name = "kernel_times";
    return &result;
}
