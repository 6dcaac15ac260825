/* The test plays an OpenMP runtime that offloads, which Debian's cannot report. */
#include "sdk_test.h"

#include <string.h>

#define ID(name) ROCPROFILER_OMPT_ID_##name

enum {
    BEGIN = 1,
    END = 2,
    WORK = 20,
    SYNC_REGION = 23,
    TARGET = 33,
    TARGET_DATA_OP = 34,
    TARGET_SUBMIT = 35
};
enum { SINGLE = 3, BARRIER = 3 };

typedef void (*any_function)(void);
static any_function callbacks[64];

#define RAISE(number, parameters) ((void(*) parameters)callbacks[number])
#define raise_work RAISE(WORK, (int, int, ompt_data_t *, ompt_data_t *, uint64_t, const void *))
#define raise_sync RAISE(SYNC_REGION, (int, int, ompt_data_t *, ompt_data_t *, const void *))

static int set_callback(int number, any_function callback)
{
    callbacks[number] = callback;
    return 5;
}

static any_function lookup(const char *name)
{
    return strcmp(name, "ompt_set_callback") ? NULL : (any_function)set_callback;
}

static int phase(rocprofiler_status_t (*query)(int *))
{
    int status = 7;
    assert_ok(query(&status));
    return status;
}

static void start_runtime(void)
{
    const struct {
        int (*initialize)(any_function (*lookup)(const char *), int device, ompt_data_t *data);
    } *tool = (void *)rocprofiler_ompt_start_tool(201611, "test");
    assert_int_equal(phase(rocprofiler_ompt_is_initialized), 0);
    assert_int_equal(tool->initialize(lookup, 0, NULL), 1);
    assert_int_equal(phase(rocprofiler_ompt_is_initialized), 1);
    assert_int_equal(phase(rocprofiler_ompt_is_finalized), 0);
    assert_null(rocprofiler_ompt_start_tool(201611, "second"));
}

static rocprofiler_context_id_t context;
static rocprofiler_buffer_id_t buffer;
static rocprofiler_buffer_tracing_ompt_record_t kept[8];
static size_t kept_count;

static void keep(rocprofiler_context_id_t id, rocprofiler_buffer_id_t source,
                 rocprofiler_record_header_t **headers, size_t count, void *data, uint64_t drops)
{
    for (size_t i = 0; i < count; i++)
        memcpy(&kept[kept_count++], headers[i]->payload, sizeof *kept);
}

static void set_up_targets(void)
{
    const int operations[] = {ID(target_emi), ID(target_data_op_emi), ID(target_submit_emi)};
    assert_ok(rocprofiler_create_buffer(context = context_new(), 4096, 8192,
                                        ROCPROFILER_BUFFER_POLICY_LOSSLESS, keep, NULL, &buffer));
    assert_ok(rocprofiler_configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_OMPT,
                                                           operations, 3, buffer));
}

static void test_records_of_offloading(void **state)
{
    tool_start(set_up_targets, NULL);
    start_runtime();
    assert_null(callbacks[WORK]);
    ompt_data_t target = {11}, operation = {12};
    void (*const region)(int, int, int, ompt_data_t *, ompt_data_t *, ompt_data_t *, void *) =
        (void *)callbacks[TARGET];
    void (*const copy)(int, ompt_data_t *, ompt_data_t *, ompt_data_t *, int, void *, int, void *, int,
                       size_t, void *) = (void *)callbacks[TARGET_DATA_OP];
    void (*const submit)(int, ompt_data_t *, ompt_data_t *, unsigned) = (void *)callbacks[TARGET_SUBMIT];
    region(1, BEGIN, 4, NULL, NULL, &target, NULL);
    for (int endpoint = BEGIN; endpoint <= END; endpoint++)
        copy(endpoint, NULL, &target, &operation, 2, NULL, 9, NULL, 4, 800, NULL);
    submit(BEGIN | END, &target, &operation, 64);
    region(1, END, 4, NULL, NULL, &target, NULL);

    assert_ok(rocprofiler_flush_buffer(buffer));
    assert_int_equal(kept_count, 3);
    assert_int_equal(kept[0].target_data_op.bytes, 800);
    assert_int_equal(kept[0].target_data_op.src_device_num, 9);
    assert_int_equal(kept[0].target_data_op.host_op_id, 12);
    assert_int_equal(kept[1].target_kernel.requested_num_teams, 64);
    assert_int_equal(kept[1].target_kernel.device_num, 4);
    assert_int_equal(kept[1].start_timestamp, kept[1].end_timestamp);
    assert_int_equal(kept[2].operation, ID(target_emi));
    assert_int_equal(kept[2].target.target_id, 11);
    assert_int_equal(kept[0].correlation_id.ancestor, kept[2].correlation_id.internal);
    assert_in_range(kept[1].start_timestamp, kept[2].start_timestamp, kept[2].end_timestamp);
}

static void set_up_callbacks(void)
{
    listen_to(context = context_new(), ROCPROFILER_CALLBACK_TRACING_OMPT);
}

static void test_each_entry_has_an_exit_whatever_the_runtime_leaves_out(void **state)
{
    tool_start(set_up_callbacks, NULL);
    start_runtime();
    assert_int_equal(heard[0].record.operation, ID(callback_functions));
    heard_count = 0;

    ompt_data_t task;
    raise_sync(BARRIER, END, NULL, &task, NULL);
    raise_sync(BARRIER, BEGIN, NULL, &task, NULL);
    raise_work(SINGLE, BEGIN, NULL, &task, 1, NULL);
    raise_work(SINGLE, BEGIN, NULL, &task, 1, NULL);
    assert_ok(rocprofiler_stop_context(context));
    raise_sync(BARRIER, BEGIN, NULL, &task, NULL);
    assert_ok(rocprofiler_start_context(context));
    raise_sync(BARRIER, END, NULL, &task, NULL);
    assert_int_equal(heard_count, 4);
    raise_sync(BARRIER, END, NULL, &task, NULL);

    const uint64_t entries[] = {0, 0, 2, 0, 4, 1};
    assert_int_equal(heard_count, COUNT_OF(entries));
    for (size_t i = 0; i < heard_count; i++) {
        assert_int_equal(heard[i].record.phase,
                         entries[i] ? ROCPROFILER_CALLBACK_PHASE_EXIT : ROCPROFILER_CALLBACK_PHASE_ENTER);
        assert_int_equal(heard[i].user_data, entries[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_records_of_offloading),
        cmocka_unit_test(test_each_entry_has_an_exit_whatever_the_runtime_leaves_out),
    };
    return run_each_in_a_process(tests, COUNT_OF(tests));
}
