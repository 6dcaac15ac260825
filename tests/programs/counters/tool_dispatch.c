#include "tool.h"

enum { PAGES = 1000, EXTERNAL_ID = 77, MOST_LAUNCHES = 32, MOST_VALUES = 1024 };

static rocprofiler_context_id_t context, rival;
static rocprofiler_buffer_id_t buffer;
static rocprofiler_counter_config_id_t config; /* 0 while nothing is to be counted */
static uint64_t chosen_count;

/* In order of choosing. */
static struct result {
    rocprofiler_dispatch_id_t dispatch;
    size_t count;
    rocprofiler_counter_record_t records[MOST_VALUES];
} results[MOST_LAUNCHES];

static void choose(rocprofiler_dispatch_counting_service_data_t dispatch,
                   rocprofiler_counter_config_id_t *chosen, rocprofiler_user_data_t *user_data, void *unused)
{
    require(dispatch.dispatch_info.agent_id.handle == cpu.handle &&
            dispatch.dispatch_info.grid_size.x == RIG_ITEMS);
    if (!config.handle)
        return;
    *chosen = config;
    user_data->value = chosen_count;
    results[chosen_count++].dispatch = dispatch.dispatch_info.dispatch_id;
}

static void keep(const rocprofiler_counter_record_t *record)
{
    struct result *result = &results[record->user_data.value];
    require(result->dispatch == record->dispatch_id && result->count < MOST_VALUES);
    result->records[result->count++] = *record;
}

static void receive(rocprofiler_dispatch_counting_service_data_t dispatch,
                    rocprofiler_counter_record_t *records, size_t count, rocprofiler_user_data_t user_data,
                    void *unused)
{
    require(dispatch.start_timestamp && dispatch.start_timestamp < dispatch.end_timestamp);
    require(dispatch.correlation_id.external.value == EXTERNAL_ID && count);
    for (size_t i = 0; i < count; i++)
        keep(&records[i]);
}

static void on_buffer(rocprofiler_context_id_t id, rocprofiler_buffer_id_t source,
                      rocprofiler_record_header_t **headers, size_t count, void *unused, uint64_t dropped)
{
    static uint64_t values_due;
    for (size_t i = 0; i < count; i++) {
        const bool is_value = headers[i]->kind == ROCPROFILER_COUNTER_RECORD_VALUE;
        require(headers[i]->category == ROCPROFILER_BUFFER_CATEGORY_COUNTERS && is_value == (values_due > 0));
        const rocprofiler_dispatch_counting_service_record_t *header = headers[i]->payload;
        values_due = is_value ? values_due - 1 : header->num_records;
        if (is_value)
            keep(headers[i]->payload);
        else
            require(header->start_timestamp < header->end_timestamp);
    }
}

static void set_up_callback(void)
{
    rocprofiler_thread_id_t thread;
    ok(rocprofiler_create_context(&context));
    ok(rocprofiler_create_context(&rival));
    ok(rocprofiler_configure_callback_dispatch_counting_service(context, choose, NULL, receive, NULL));
    ok(rocprofiler_configure_callback_dispatch_counting_service(rival, choose, NULL, receive, NULL));
    ok(rocprofiler_get_thread_id(&thread));
    ok(rocprofiler_push_external_correlation_id(context, thread, (rocprofiler_user_data_t){EXTERNAL_ID}));
}

static void set_up_buffer(void)
{
    ok(rocprofiler_create_context(&context));
    ok(rocprofiler_create_buffer(context, 4096, 256, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_buffer, NULL,
                                 &buffer));
    ok(rocprofiler_configure_buffer_dispatch_counting_service(context, buffer, choose, NULL));
}

static struct rig rig;
static cl_kernel toucher;

static void begin(void (*set_up)(void), wavetap_replay_mode_t mode)
{
    rocprofiler_counter_id_t id;
    tool_start(set_up);
    ok(wavetap_set_replay_mode(context, mode));
    ok(rocprofiler_start_context(context));
    rig = rig_open(0);
    toucher = toucher_create(&rig);
    ok(derive("both", "reduce(page_faults + minor_faults, sum)", &id));
    config = config_of((const char *[]){"both", "minor_faults", "page_faults", NULL});
}

static void touch(cl_uint pages)
{
    toucher_launch(&rig, toucher, rig.queue, pages, NULL);
}

static void finish(void)
{
    succeed(clFinish(rig.queue));
    ok(wavetap_drain(4000));
}

static bool has(size_t launch, const char *name, double expected)
{
    const double total = total_of(results[launch].records, results[launch].count, name);
    return expected < 0 ? total < 0 : total >= expected && total <= expected + 2 * FAULT_SLACK;
}

static void check_one_pass(void)
{
    for (cl_uint i = 0; i < 5; i++)
        touch(i * PAGES);
    ok(rocprofiler_stop_context(context));
    touch(PAGES);
    finish();
    if (buffer.handle)
        ok(rocprofiler_flush_buffer(buffer));
    require(chosen_count == 5);
    for (size_t i = 0; i < chosen_count; i++)
        require(has(i, "page_faults", i * PAGES) && has(i, "both", 2 * i * PAGES));
}

void check_callback(void)
{
    begin(set_up_callback, WAVETAP_REPLAY_ROTATE);
    refuses(rocprofiler_start_context(rival), CONTEXT_CONFLICT);
    refuses(wavetap_begin_pass(context), CONTEXT_ERROR);
    check_one_pass();
    ok(rocprofiler_start_context(rival));
}

void check_buffer(void)
{
    begin(set_up_buffer, WAVETAP_REPLAY_ROTATE);
    check_one_pass();
}

/* The next two run with one counter to a pass. */

void check_rotation(void)
{
    size_t passes;
    int spans;
    begin(set_up_callback, WAVETAP_REPLAY_ROTATE);
    ok(wavetap_query_pass_count(config, &passes));
    ok(wavetap_query_spans_launches(context, config, counter_named("both"), &spans));
    require(passes == 2 && spans);
    for (cl_uint i = 1; i <= 3; i++)
        touch(i * PAGES);
    finish();
    require(has(0, "page_faults", PAGES) && has(0, "minor_faults", -1) && has(0, "both", -1));
    require(has(1, "page_faults", -1) && has(1, "minor_faults", 2 * PAGES) && has(1, "both", 3 * PAGES));
    require(has(2, "page_faults", 3 * PAGES) && has(2, "both", -1));
}

void check_program_passes(void)
{
    begin(set_up_callback, WAVETAP_REPLAY_PROGRAM);
    refuses(wavetap_end_pass(context), CONTEXT_ERROR);
    for (int repetition = 0; repetition < 2; repetition++) {
        for (int more = 1; more; ok(wavetap_has_active_pass(context, &more))) {
            ok(wavetap_begin_pass(context));
            touch(PAGES);
            touch(3 * PAGES);
            ok(wavetap_end_pass(context));
        }
    }
    touch(PAGES);
    finish();
    require(chosen_count == 9 && !results[8].count);
    for (size_t first = 0; first < 8; first += 4)
        require(has(first, "both", -1) && has(first + 2, "both", 2 * PAGES) &&
                has(first + 3, "both", 6 * PAGES));
}
