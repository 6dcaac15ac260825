/* As PyTorch's profiler does: forces itself in, learns every name, and traces windows of the run. It ends
 * a window by waiting for the device, flushing and stopping. OpenCL's calls stand in for HIP's. */
#include "client.h"

#include <rocprofiler-sdk/cxx/name_info.hpp>
#include <wavetap/sdk.h>

#include <cstring>
#include <map>

namespace
{

rocprofiler_context_id_t symbols_context, context;
rocprofiler_buffer_id_t buffer;
rocprofiler::sdk::buffer_name_info buffer_names;
std::map<uint64_t, std::string> kernel_names;
std::map<uint64_t, uint64_t> queue_of_call;
std::map<std::string, int> counts;

void on_symbol(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *, void *)
{
    const auto *symbol =
        static_cast<rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t *>(record.payload);
    kernel_names.emplace(symbol->kernel_id, symbol->kernel_name);
}

int find_queue(rocprofiler_callback_tracing_kind_t, rocprofiler_tracing_operation_t, uint32_t,
               const void *address, int32_t, const char *, const char *name, const char *, int32_t,
               void *queue)
{
    if (std::strcmp(name, "command_queue") == 0)
        std::memcpy(queue, address, sizeof(uint64_t));
    return 0;
}

/* The stream travels to the work's record as an external id. */
void on_call(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *, void *)
{
    rocprofiler_user_data_t queue{};
    if (record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER) {
        ok(rocprofiler_iterate_callback_tracing_kind_operation_args(record, find_queue, 1, &queue));
        ok(rocprofiler_push_external_correlation_id(record.context_id, record.thread_id, queue));
    } else {
        ok(rocprofiler_pop_external_correlation_id(record.context_id, record.thread_id, &queue));
        queue_of_call[record.correlation_id.internal] = queue.value;
    }
}

void on_records(rocprofiler_context_id_t, rocprofiler_buffer_id_t, rocprofiler_record_header_t **headers,
                size_t count, void *, uint64_t dropped)
{
    for (size_t i = 0; i < count; i++) {
        const auto *work =
            static_cast<rocprofiler_buffer_tracing_kernel_dispatch_record_t *>(headers[i]->payload);
        const uint64_t queue = work->correlation_id.external.value;
        require(queue && queue == queue_of_call.at(work->correlation_id.internal) && !dropped);
        counts[work->kind == ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH
                   ? kernel_names.at(work->dispatch_info.kernel_id)
                   : std::string(buffer_names.at(work->kind, work->operation))]++;
    }
}

int initialize(rocprofiler_client_finalize_t, void *)
{
    const auto callback_names = rocprofiler::sdk::get_callback_tracing_names();
    buffer_names = rocprofiler::sdk::get_buffer_tracing_names();
    const rocprofiler_tracing_operation_t symbols = ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER;
    ok(rocprofiler_create_context(&symbols_context));
    ok(rocprofiler_configure_callback_tracing_service(
        symbols_context, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, &symbols, 1, on_symbol, nullptr));
    ok(rocprofiler_start_context(symbols_context));

    const auto hip = ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API;
    std::vector<rocprofiler_tracing_operation_t> wanted;
    for (const auto &[operation, name] : callback_names[hip].items()) {
        if (*name != "hipGetDevice")
            wanted.push_back(operation);
    }
    require(wanted.size() == ROCPROFILER_HIP_RUNTIME_API_ID_LAST - 1);
    ok(rocprofiler_create_context(&context));
    ok(rocprofiler_configure_callback_tracing_service(context, hip, wanted.data(), wanted.size(), on_call,
                                                      nullptr));
    ok(rocprofiler_configure_callback_tracing_service(context, WAVETAP_CALLBACK_KIND(OPENCL_API), nullptr, 0,
                                                      on_call, nullptr));
    ok(rocprofiler_create_buffer(context, 1 << 18, 1 << 17, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_records,
                                 nullptr, &buffer));
    for (const auto kind :
         {ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, ROCPROFILER_BUFFER_TRACING_MEMORY_COPY})
        ok(rocprofiler_configure_buffer_tracing_service(context, kind, nullptr, 0, buffer));
    int valid = 0;
    ok(rocprofiler_context_is_valid(context, &valid));
    return valid ? 0 : -1;
}

} // namespace

DEFINE_CONFIGURE(rocprofiler_configure, initialize)

int main()
{
    int status = -1;
    ok(rocprofiler_is_initialized(&status));
    require(status == 0);
    ok(rocprofiler_force_configure(rocprofiler_configure));

    const struct rig rig = rig_open(0);
    for (const int launches : {5, 7}) {
        rig_tick(&rig, 100);
        ok(rocprofiler_start_context(context));
        rig_tick(&rig, launches);
        int ticks;
        succeed(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, sizeof ticks, &ticks, 0, nullptr,
                                    nullptr));
        ok(rocprofiler_flush_buffer(buffer));
        ok(rocprofiler_stop_context(context));
        for (const auto &[name, count] : std::exchange(counts, {}))
            std::printf("%s %d\n", name.c_str(), count);
    }
}
