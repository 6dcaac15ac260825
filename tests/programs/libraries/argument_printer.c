/* A tool that prints each call of RCCL, rocDecode and rocJPEG with its arguments, and what else it is told.
 */
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#include <inttypes.h>
#include <stdio.h>

static rocprofiler_buffer_id_t buffer;

static int print_record_argument(rocprofiler_buffer_tracing_kind_t kind, int operation, uint32_t number,
                                 const void *address, int32_t indirections, const char *type,
                                 const char *name, const char *value, void *data)
{
    printf(" | %s %s = %s", type, name, value);
    return 0;
}

static int print_argument(rocprofiler_callback_tracing_kind_t kind, int operation, uint32_t number,
                          const void *address, int32_t indirections, const char *type, const char *name,
                          const char *value, int32_t dereferences, void *data)
{
    return print_record_argument(0, operation, number, address, indirections, type, name, value, data);
}

static void on_event(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *user_data,
                     void *data)
{
    const char *name;
    if (record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER ||
        rocprofiler_query_callback_tracing_kind_operation_name(record.kind, record.operation, &name, NULL))
        return;
    printf("%s", name);
    if (record.kind == ROCPROFILER_CALLBACK_TRACING_RUNTIME_INITIALIZATION)
        printf(" %" PRIu64,
               ((rocprofiler_callback_tracing_runtime_initialization_data_t *)record.payload)->version);
    rocprofiler_iterate_callback_tracing_kind_operation_args(record, print_argument, 1, NULL);
    putchar('\n');
}

static void on_records(rocprofiler_context_id_t context, rocprofiler_buffer_id_t source,
                       rocprofiler_record_header_t **headers, size_t count, void *data, uint64_t dropped)
{
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_buffer_tracing_rocdecode_api_ext_record_t *record = headers[i]->payload;
        const char *name = "?";
        rocprofiler_query_buffer_tracing_kind_operation_name(record->kind, record->operation, &name, NULL);
        printf("buffered %s", name);
        if (rocprofiler_iterate_buffer_tracing_record_args(*headers[i], print_record_argument, NULL) ==
            ROCPROFILER_STATUS_SUCCESS)
            printf(" | gave %d", record->retval.rocDecStatus_retval);
        putchar('\n');
    }
}

static void on_table(rocprofiler_intercept_table_t type, uint64_t version, uint64_t instance, void **tables,
                     uint64_t count, void *data)
{
    const char *name = "?";
    rocprofiler_query_intercept_table_name(type, &name, NULL);
    printf("table of %s\n", name);
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *data)
{
    static const rocprofiler_callback_tracing_kind_t kinds[] = {
        ROCPROFILER_CALLBACK_TRACING_RCCL_API, ROCPROFILER_CALLBACK_TRACING_ROCDECODE_API,
        ROCPROFILER_CALLBACK_TRACING_ROCJPEG_API, ROCPROFILER_CALLBACK_TRACING_RUNTIME_INITIALIZATION};
    rocprofiler_context_id_t context = {0};
    rocprofiler_create_context(&context);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        rocprofiler_configure_callback_tracing_service(context, kinds[i], NULL, 0, on_event, NULL);
    rocprofiler_create_buffer(context, 1 << 16, 1 << 17, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_records, NULL,
                              &buffer);
    rocprofiler_configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_ROCDECODE_API_EXT, NULL,
                                                 0, buffer);
    rocprofiler_configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_ROCJPEG_API, NULL, 0,
                                                 buffer);
    rocprofiler_at_intercept_table_registration(on_table, ROCPROFILER_ROCJPEG_TABLE, NULL);
    return rocprofiler_start_context(context);
}

static void finalize(void *data)
{
    rocprofiler_flush_buffer(buffer);
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *runtime_version,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t *client_id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize};
    return &result;
}
