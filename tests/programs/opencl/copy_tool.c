/* opencl_copies CASE: runs one of the memory cases under an SDK tool, which prints each copy's kind and size.
 */
#include "cases.h"

#include <rocprofiler-sdk/rocprofiler.h>
#include <wavetap/sdk.h>

#include <inttypes.h>
#include <string.h>

static void print_copy(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *user_data,
                       void *data)
{
    static const char *const directions[] = {"", "within host", "to device", "to host", "within device"};
    const rocprofiler_callback_tracing_memory_copy_data_t *copy = record.payload;
    require(copy->dst_address.ptr && copy->start_timestamp <= copy->end_timestamp);
    if (record.phase == ROCPROFILER_CALLBACK_PHASE_EXIT)
        printf("%s %" PRIu64 "\n",
               record.kind == WAVETAP_CALLBACK_KIND(MEMORY_SET) ? "fill" : directions[record.operation],
               copy->bytes);
}

static int tool_start(rocprofiler_client_finalize_t finalize, void *data)
{
    rocprofiler_context_id_t context = {0};
    return rocprofiler_create_context(&context) ||
           rocprofiler_configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_MEMORY_COPY,
                                                          NULL, 0, print_copy, NULL) ||
           rocprofiler_configure_callback_tracing_service(context, WAVETAP_CALLBACK_KIND(MEMORY_SET), NULL, 0,
                                                          print_copy, NULL) ||
           rocprofiler_start_context(context);
}

static rocprofiler_tool_configure_result_t *tool_configure(uint32_t version, const char *runtime_version,
                                                           uint32_t priority, rocprofiler_client_id_t *id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, tool_start};
    return &result;
}

int main(int count, char **words)
{
    require(count == 2 && !rocprofiler_force_configure(tool_configure));
    if (!strcmp(words[1], "buffers"))
        case_buffers(NULL);
    else if (!strcmp(words[1], "images"))
        case_images(NULL);
    else
        case_svm(NULL);
    return 0;
}
