/* A tool's life, its contexts, and the queries that need neither. */
#include "sdk_test.h"

#include <rocprofiler-sdk/spm.h>

#include <string.h>

#define OPENCL WAVETAP_CALLBACK_KIND(OPENCL_API)

static rocprofiler_context_id_t context;
static rocprofiler_buffer_id_t buffer;
static _Atomic uint64_t set_ups, tear_downs;

static int phase(rocprofiler_status_t (*query)(int *))
{
    int status = 7;
    assert_ok(query(&status));
    return status;
}

static bool is_active(rocprofiler_context_id_t id)
{
    int status = 7;
    assert_ok(rocprofiler_context_is_active(id, &status));
    return status;
}

static void ignore_records(rocprofiler_context_id_t id, rocprofiler_buffer_id_t source,
                           rocprofiler_record_header_t **headers, size_t count, void *data, uint64_t drops)
{
}

static rocprofiler_status_t buffer_create(rocprofiler_context_id_t owner, rocprofiler_buffer_id_t *id)
{
    return rocprofiler_create_buffer(owner, 1, 1, ROCPROFILER_BUFFER_POLICY_LOSSLESS, ignore_records, NULL,
                                     id);
}

static void set_up_life(void)
{
    set_ups++;
    assert_int_equal(phase(rocprofiler_is_initialized), -1);
    assert_fails(rocprofiler_force_configure(NULL), CONFIGURATION_LOCKED);
    context = context_new();
    assert_ok(buffer_create(context, &buffer));
}

static void tear_down_life(void)
{
    tear_downs++;
    assert_int_equal(phase(rocprofiler_is_finalized), -1);
    assert_false(is_active(context));
    assert_fails(rocprofiler_start_context(context), CONFIGURATION_LOCKED);
    assert_ok(rocprofiler_flush_buffer(buffer));
}

static void test_a_tool_goes_through_each_phase_once(void **state)
{
    assert_int_equal(phase(rocprofiler_is_initialized), 0);
    tool_start(set_up_life, tear_down_life);
    assert_int_equal(phase(rocprofiler_is_initialized), 1);
    assert_int_equal(phase(rocprofiler_is_finalized), 0);
    assert_fails(rocprofiler_force_configure(NULL), CONFIGURATION_LOCKED);

    tool_stop();
    tool_stop();
    assert_int_equal(set_ups, 1);
    assert_int_equal(tear_downs, 1);
    assert_int_equal(phase(rocprofiler_is_finalized), 1);
    assert_fails(rocprofiler_start_context(context), CONFIGURATION_LOCKED);
    assert_ok(rocprofiler_stop_context(context));
    assert_fails(rocprofiler_flush_buffer(buffer), FINALIZED);
}

static void test_configuration_is_locked_outside_initialization(void **state)
{
    rocprofiler_context_id_t other = {0};
    rocprofiler_callback_thread_t thread;
    assert_fails(rocprofiler_create_context(&other), CONFIGURATION_LOCKED);
    assert_ok(rocprofiler_create_callback_thread(&thread));
    tool_start(set_up_life, NULL);
    assert_fails(rocprofiler_create_context(&other), CONFIGURATION_LOCKED);
    assert_fails(buffer_create(context, &(rocprofiler_buffer_id_t){0}), CONFIGURATION_LOCKED);
    assert_fails(rocprofiler_create_callback_thread(&thread), CONFIGURATION_LOCKED);
    assert_fails(rocprofiler_assign_callback_thread(buffer, thread), CONFIGURATION_LOCKED);
    assert_fails(rocprofiler_configure_callback_tracing_service(context, OPENCL, NULL, 0, hear, NULL),
                 CONFIGURATION_LOCKED);
    assert_fails(rocprofiler_configure_buffer_tracing_service(context, WAVETAP_BUFFER_KIND(OPENCL_API), NULL,
                                                              0, buffer),
                 CONFIGURATION_LOCKED);
}

static void *start_runtime(void *index)
{
    sdk_start();
    return NULL;
}

static void test_runtimes_that_find_no_tool_leave_room_for_one(void **state)
{
    run_threads(4, start_runtime);
    assert_false(sdk_start());
    assert_int_equal(phase(rocprofiler_is_initialized), 0);
    tool_start(set_up_life, NULL);
    assert_true(sdk_start());
    assert_int_equal(set_ups, 1);
}

static void set_up_stopped(void)
{
    assert_ok(rocprofiler_create_context(&context));
    assert_in_range(context.handle, 255, UINT64_MAX);
    assert_fails(rocprofiler_create_context(&context), CONTEXT_ID_NOT_ZERO);
}

static void test_starting_and_stopping(void **state)
{
    tool_start(set_up_stopped, NULL);
    assert_false(is_active(context));
    assert_fails(rocprofiler_stop_context(context), CONTEXT_NOT_FOUND);
    assert_ok(rocprofiler_start_context(context));
    assert_ok(rocprofiler_start_context(context));
    assert_true(is_active(context));
    assert_ok(rocprofiler_stop_context(context));
    assert_false(is_active(context));

    int valid = 7;
    assert_fails(rocprofiler_start_context(ROCPROFILER_CONTEXT_NONE), CONTEXT_NOT_FOUND);
    assert_fails(rocprofiler_context_is_valid((rocprofiler_context_id_t){context.handle + 1}, &valid),
                 CONTEXT_NOT_FOUND);
    assert_int_equal(valid, 0);
}

static rocprofiler_status_t add_callbacks(rocprofiler_context_id_t id, int kind, int operation)
{
    return rocprofiler_configure_callback_tracing_service(id, kind, &operation, 1, hear, NULL);
}

static void set_up_wrongly(void)
{
    context = context_new();
    assert_fails(add_callbacks(ROCPROFILER_CONTEXT_NONE, OPENCL, 0), CONTEXT_NOT_FOUND);
    assert_fails(add_callbacks(context, ROCPROFILER_CALLBACK_TRACING_NONE, 0), KIND_NOT_FOUND);
    assert_fails(add_callbacks(context, ROCPROFILER_CALLBACK_TRACING_LAST, 0), KIND_NOT_FOUND);
    assert_fails(add_callbacks(context, OPENCL, -1), OPERATION_NOT_FOUND);
    assert_fails(add_callbacks(context, OPENCL, 9999), OPERATION_NOT_FOUND);
    assert_ok(add_callbacks(context, OPENCL, 0));
    assert_fails(add_callbacks(context, OPENCL, 1), SERVICE_ALREADY_CONFIGURED);

    const rocprofiler_buffer_tracing_kind_t kind = WAVETAP_BUFFER_KIND(OPENCL_API);
    assert_fails(rocprofiler_configure_buffer_tracing_service(context, kind, NULL, 0, buffer),
                 BUFFER_NOT_FOUND);
    assert_fails(buffer_create(ROCPROFILER_CONTEXT_NONE, &buffer), CONTEXT_NOT_FOUND);
    assert_ok(buffer_create(context, &buffer));
    assert_fails(buffer_create(context, &buffer), SERVICE_ALREADY_CONFIGURED);
    assert_ok(rocprofiler_configure_buffer_tracing_service(context, kind, NULL, 0, buffer));
    assert_fails(rocprofiler_configure_buffer_tracing_service(context, kind, NULL, 0, buffer),
                 SERVICE_ALREADY_CONFIGURED);
    assert_fails(rocprofiler_assign_callback_thread(buffer, (rocprofiler_callback_thread_t){9}),
                 THREAD_NOT_FOUND);
    assert_fails(
        rocprofiler_assign_callback_thread((rocprofiler_buffer_id_t){0}, (rocprofiler_callback_thread_t){0}),
        BUFFER_NOT_FOUND);
}

static void test_each_mistake_has_its_status(void **state)
{
    tool_start(set_up_wrongly, NULL);
    assert_fails(rocprofiler_flush_buffer((rocprofiler_buffer_id_t){0}), BUFFER_NOT_FOUND);
}

static void set_up_the_unimplemented(void)
{
    assert_ok(buffer_create(context = context_new(), &buffer));
    assert_fails(rocprofiler_configure_spm_service(context, buffer, (rocprofiler_counter_config_id_t){1}, 1),
                 NOT_IMPLEMENTED);
    assert_fails(rocprofiler_configure_buffer_tracing_service(
                     context, ROCPROFILER_BUFFER_TRACING_KFD_PAGE_FAULT, NULL, 0, buffer),
                 NOT_IMPLEMENTED);
}

static void test_services_with_nothing_behind_them_say_so(void **state)
{
    tool_start(set_up_the_unimplemented, NULL);
}

static void set_up_every_tracer(void)
{
    for (int i = 0; i < MAX_TRACERS; i++)
        listen_to(context_new(), OPENCL);
    assert_fails(add_callbacks(context_new(), OPENCL, 0), OUT_OF_RESOURCES);
}

static void test_sixteen_contexts_can_trace(void **state)
{
    tool_start(set_up_every_tracer, NULL);
    struct call call;
    assert_true(call_enter(&call, DOMAIN_OPENCL_API, 0, NULL));
    call_exit(&call);
    assert_int_equal(heard_count, 32);
    for (size_t i = 0; i < 16; i++)
        assert_int_equal(heard[16 + i].user_data, i + 1);
}

static char hook_order[8];

static void before_thread(rocprofiler_runtime_library_t library, void *mark)
{
    hook_order[strlen(hook_order)] = library == ROCPROFILER_LIBRARY ? '(' : '?';
}

static void after_thread(rocprofiler_runtime_library_t library, void *mark)
{
    hook_order[strlen(hook_order)] = *(const char *)mark;
}

static void test_hooks_surround_each_new_thread(void **state)
{
    assert_ok(rocprofiler_at_internal_thread_create(before_thread, after_thread, 0, ")"));
    assert_ok(
        rocprofiler_at_internal_thread_create(before_thread, after_thread, ROCPROFILER_HIP_LIBRARY, "!"));
    rocprofiler_callback_thread_t first, second;
    assert_ok(rocprofiler_create_callback_thread(&first));
    assert_ok(rocprofiler_create_callback_thread(&second));
    assert_string_equal(hook_order, "()()");
    assert_true(first.handle && first.handle != second.handle);
}

static int check_operation(rocprofiler_callback_tracing_kind_t kind, int operation, void *count)
{
    const char *name;
    uint64_t length;
    assert_ok(rocprofiler_query_callback_tracing_kind_operation_name(kind, operation, &name, &length));
    assert_true(length && length == strlen(name));
    return ++*(int *)count == 3;
}

static int check_callback_kind(rocprofiler_callback_tracing_kind_t kind, void *count)
{
    int operations = 0;
    assert_ok(rocprofiler_query_callback_tracing_kind_name(kind, NULL, NULL));
    assert_ok(rocprofiler_iterate_callback_tracing_kind_operations(kind, check_operation, &operations));
    assert_in_range(operations, 0, 3);
    ++*(int *)count;
    return 0;
}

static int check_buffer_kind(rocprofiler_buffer_tracing_kind_t kind, void *count)
{
    assert_ok(rocprofiler_query_buffer_tracing_kind_name(kind, NULL, NULL));
    ++*(int *)count;
    return 0;
}

static void test_everything_has_a_name(void **state)
{
    int callback_kinds = 0, buffer_kinds = 0;
    assert_ok(rocprofiler_iterate_callback_tracing_kinds(check_callback_kind, &callback_kinds));
    assert_ok(rocprofiler_iterate_buffer_tracing_kinds(check_buffer_kind, &buffer_kinds));
    assert_int_equal(callback_kinds, ROCPROFILER_CALLBACK_TRACING_LAST);
    assert_int_equal(buffer_kinds, ROCPROFILER_BUFFER_TRACING_LAST);
    for (int kind = 0; kind < ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_LAST; kind++)
        assert_ok(rocprofiler_query_external_correlation_id_request_kind_name(kind, NULL, NULL));
    for (int status = 0; status < ROCPROFILER_STATUS_LAST; status++)
        assert_true(rocprofiler_get_status_name(status) && rocprofiler_get_status_string(status));
    assert_null(rocprofiler_get_status_name(ROCPROFILER_STATUS_LAST));

    const char *name;
    assert_ok(rocprofiler_query_buffer_tracing_kind_operation_name(
        ROCPROFILER_BUFFER_TRACING_MEMORY_COPY, ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE, &name, NULL));
    assert_string_equal(name, "MEMORY_COPY_HOST_TO_DEVICE");
    assert_fails(rocprofiler_query_callback_tracing_kind_name(ROCPROFILER_CALLBACK_TRACING_LAST, &name, NULL),
                 KIND_NOT_FOUND);
    assert_fails(rocprofiler_query_callback_tracing_kind_operation_name(OPENCL, -1, &name, NULL),
                 OPERATION_NOT_FOUND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_tool_goes_through_each_phase_once),
        cmocka_unit_test(test_configuration_is_locked_outside_initialization),
        cmocka_unit_test(test_runtimes_that_find_no_tool_leave_room_for_one),
        cmocka_unit_test(test_starting_and_stopping),
        cmocka_unit_test(test_each_mistake_has_its_status),
        cmocka_unit_test(test_services_with_nothing_behind_them_say_so),
        cmocka_unit_test(test_sixteen_contexts_can_trace),
        cmocka_unit_test(test_hooks_surround_each_new_thread),
        cmocka_unit_test(test_everything_has_a_name),
    };
    return run_each_in_a_process(tests, COUNT_OF(tests));
}
