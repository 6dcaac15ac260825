/* The public functions that name and list tracing kinds, operations and arguments. */
#include "inject/sdk/domains.h"

#include <rocprofiler-sdk/rocprofiler.h>

#include <stdio.h>
#include <string.h>

rocprofiler_status_t give_name(const char *text, const char **name, uint64_t *length)
{
    if (name)
        *name = text;
    if (length)
        *length = strlen(text);
    return ROCPROFILER_STATUS_SUCCESS;
}

static rocprofiler_status_t name_kind(enum numbering numbering, int kind, const char **name, uint64_t *length)
{
    const enum domain domain = domain_of_kind(numbering, kind);
    if (kind && domain == DOMAIN_COUNT)
        return ROCPROFILER_STATUS_ERROR_KIND_NOT_FOUND;
    return give_name(kind ? domain_infos[domain].name : "NONE", name, length);
}

static rocprofiler_status_t find_operation(enum numbering numbering, int kind, int number,
                                           const struct operation **operation)
{
    const enum domain domain = domain_of_kind(numbering, kind);
    if (domain == DOMAIN_COUNT)
        return ROCPROFILER_STATUS_ERROR_KIND_NOT_FOUND;
    *operation = domain_operation(domain, number);
    return *operation ? ROCPROFILER_STATUS_SUCCESS : ROCPROFILER_STATUS_ERROR_OPERATION_NOT_FOUND;
}

static rocprofiler_status_t name_operation(enum numbering numbering, int kind, int number, const char **name,
                                           uint64_t *length)
{
    const struct operation *operation;
    const rocprofiler_status_t status = find_operation(numbering, kind, number, &operation);
    return status ? status : give_name(operation->name, name, length);
}

rocprofiler_status_t rocprofiler_query_callback_tracing_kind_name(rocprofiler_callback_tracing_kind_t kind,
                                                                  const char **name, uint64_t *name_len)
{
    return name_kind(AS_CALLBACK_KIND, kind, name, name_len);
}

rocprofiler_status_t rocprofiler_query_buffer_tracing_kind_name(rocprofiler_buffer_tracing_kind_t kind,
                                                                const char **name, uint64_t *name_len)
{
    return name_kind(AS_BUFFER_KIND, kind, name, name_len);
}

rocprofiler_status_t rocprofiler_query_external_correlation_id_request_kind_name(
    rocprofiler_external_correlation_id_request_kind_t kind, const char **name, uint64_t *name_len)
{
    return name_kind(AS_REQUEST_KIND, kind, name, name_len);
}

rocprofiler_status_t
rocprofiler_query_callback_tracing_kind_operation_name(rocprofiler_callback_tracing_kind_t kind,
                                                       rocprofiler_tracing_operation_t operation,
                                                       const char **name, uint64_t *name_len)
{
    return name_operation(AS_CALLBACK_KIND, kind, operation, name, name_len);
}

rocprofiler_status_t
rocprofiler_query_buffer_tracing_kind_operation_name(rocprofiler_buffer_tracing_kind_t kind,
                                                     rocprofiler_tracing_operation_t operation,
                                                     const char **name, uint64_t *name_len)
{
    return name_operation(AS_BUFFER_KIND, kind, operation, name, name_len);
}

rocprofiler_status_t wavetap_query_call_role(rocprofiler_callback_tracing_kind_t kind,
                                             rocprofiler_tracing_operation_t operation,
                                             wavetap_call_role_t *role)
{
    const struct operation *found;
    const rocprofiler_status_t status = role ? find_operation(AS_CALLBACK_KIND, kind, operation, &found)
                                             : ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
    if (!status)
        *role = found->role;
    return status;
}

/* The next two leave out our own kinds, since tools index arrays of upstream's length with what they get. */

rocprofiler_status_t
rocprofiler_iterate_callback_tracing_kinds(rocprofiler_callback_tracing_kind_cb_t callback, void *data)
{
    for (int kind = 0; callback && kind < ROCPROFILER_CALLBACK_TRACING_LAST && !callback(kind, data);)
        kind++;
    return callback ? ROCPROFILER_STATUS_SUCCESS : ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
}

rocprofiler_status_t rocprofiler_iterate_buffer_tracing_kinds(rocprofiler_buffer_tracing_kind_cb_t callback,
                                                              void *data)
{
    for (int kind = 0; callback && kind < ROCPROFILER_BUFFER_TRACING_LAST && !callback(kind, data);)
        kind++;
    return callback ? ROCPROFILER_STATUS_SUCCESS : ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
}

/* Steps `operation`, from -1, to the kind's next one. False after the last. */
static bool next_operation(enum numbering numbering, int kind, int *operation)
{
    const struct operation_table *table = domain_operations(domain_of_kind(numbering, kind));
    while (table && (size_t)++ * operation < table->count) {
        if (table->operations[*operation].name)
            return true;
    }
    return false;
}

rocprofiler_status_t rocprofiler_iterate_callback_tracing_kind_operations(
    rocprofiler_callback_tracing_kind_t kind, rocprofiler_callback_tracing_kind_operation_cb_t callback,
    void *data)
{
    if (!callback)
        return ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
    for (int operation = -1;
         next_operation(AS_CALLBACK_KIND, kind, &operation) && !callback(kind, operation, data);)
        ;
    return name_kind(AS_CALLBACK_KIND, kind, NULL, NULL);
}

rocprofiler_status_t
rocprofiler_iterate_buffer_tracing_kind_operations(rocprofiler_buffer_tracing_kind_t kind,
                                                   rocprofiler_buffer_tracing_kind_operation_cb_t callback,
                                                   void *data)
{
    if (!callback)
        return ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
    for (int operation = -1;
         next_operation(AS_BUFFER_KIND, kind, &operation) && !callback(kind, operation, data);)
        ;
    return name_kind(AS_BUFFER_KIND, kind, NULL, NULL);
}

struct argument_request {
    const rocprofiler_callback_tracing_record_t *record;
    rocprofiler_callback_tracing_operation_args_cb_t callback;
    void *data;
};

static int pass_argument(const struct argument *argument, void *data)
{
    const struct argument_request *request = data;
    return request->callback(request->record->kind, request->record->operation, argument->number,
                             argument->address, argument->indirections, argument->type, argument->name,
                             argument->value_text, 0, request->data);
}

rocprofiler_status_t rocprofiler_iterate_callback_tracing_kind_operation_args(
    rocprofiler_callback_tracing_record_t record, rocprofiler_callback_tracing_operation_args_cb_t callback,
    int32_t max_dereference_count, void *user_data)
{
    const struct operation *operation;
    const rocprofiler_status_t status =
        find_operation(AS_CALLBACK_KIND, record.kind, record.operation, &operation);
    if (status)
        return status;
    if (!callback || !record.payload)
        return ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
    const struct operation_table *table = domain_operations(domain_of_kind(AS_CALLBACK_KIND, record.kind));
    if (!table->visit_arguments)
        return ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED;
    table->visit_arguments(record.operation, record.payload, pass_argument,
                           &(struct argument_request){&record, callback, user_data});
    return ROCPROFILER_STATUS_SUCCESS;
}

struct record_argument_request {
    const wavetap_api_record_t *record;
    rocprofiler_buffer_tracing_operation_args_cb_t callback;
    void *data;
};

static int pass_record_argument(const struct argument *argument, void *data)
{
    const struct record_argument_request *request = data;
    const char *text = argument->value_text;
    char address[sizeof "0x" + 16];
    /* The program may have freed a string since the call. */
    if (argument->indirections && text == *(const char *const *)argument->address) {
        snprintf(address, sizeof address, "%p", (const void *)text);
        text = address;
    }
    return request->callback(request->record->kind, request->record->operation, argument->number,
                             argument->address, argument->indirections, argument->type, argument->name, text,
                             request->data);
}

rocprofiler_status_t
rocprofiler_iterate_buffer_tracing_record_args(rocprofiler_record_header_t record,
                                               rocprofiler_buffer_tracing_operation_args_cb_t callback,
                                               void *user_data)
{
    const enum domain domain = domain_of_kind(AS_BUFFER_KIND, (int)record.kind);
    if (!callback || !record.payload || record.category != ROCPROFILER_BUFFER_CATEGORY_TRACING ||
        domain == DOMAIN_COUNT)
        return ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
    const struct operation_table *table = domain_operations(domain);
    const bool has_arguments = domain == DOMAIN_HIP_RUNTIME_API_EXT ||
                               domain == DOMAIN_HIP_COMPILER_API_EXT || domain == DOMAIN_ROCDECODE_API_EXT;
    if (!has_arguments || !table)
        return ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED;
    const wavetap_api_record_t *call = record.payload;
    if (!domain_operation(domain, call->operation))
        return ROCPROFILER_STATUS_ERROR_OPERATION_NOT_FOUND;
    /* From its last plain field on, such a record has the layout of a callback's payload. */
    table->visit_arguments(call->operation, &call->thread_id, pass_record_argument,
                           &(struct record_argument_request){call, callback, user_data});
    return ROCPROFILER_STATUS_SUCCESS;
}
