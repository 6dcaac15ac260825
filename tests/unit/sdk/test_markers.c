#include "sdk_test.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CORE(name) ROCPROFILER_MARKER_CORE_API_ID_##name

enum { MAX_DEPTH = 1024, MAX_OPEN = 16384, THREADS = 4, EACH = 2000 };

static rocprofiler_context_id_t context;

static void set_up_ranges(void)
{
    listen_to(context = context_new(), ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_RANGE_API);
}

/* Such as "+outer +inner -inner -outer". */
static void expect_story(const char *expected)
{
    char story[1024] = "", *end = story;
    for (size_t i = 0; i < heard_count; i++)
        end += sprintf(end, " %c%s", heard[i].record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER ? '+' : '-',
                       heard[i].text);
    assert_string_equal(story + 1, expected);
}

static void test_ranges_nest_and_give_their_depth(void **state)
{
    tool_start(set_up_ranges, NULL);
    assert_int_equal(marker_pop(0), -1);
    assert_int_equal(marker_push(0, "outer"), 0);
    assert_int_equal(marker_push(0, NULL), 1);
    marker_mark("mark");
    assert_int_equal(marker_pop(0), 1);
    assert_int_equal(marker_pop(0), 0);
    assert_int_equal(marker_pop(0), -1);
    expect_story("+outer + +mark -mark - -outer");
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(heard[i].record.correlation_id.internal, i + 1);
        assert_int_equal(heard[i].record.correlation_id.ancestor, i);
        assert_int_equal(heard[5 - i].user_data, i + 1);
    }
}

static void test_a_name_may_be_reused_at_once(void **state)
{
    tool_start(set_up_ranges, NULL);
    for (size_t length = 120; length < 140; length++) {
        char name[256] = "";
        memset(name, 'n', length);
        marker_push(0, name);
        const uint64_t id = marker_start(name);
        memset(name, 'x', length);
        marker_pop(0);
        marker_stop(id);
        assert_int_equal(strspn(heard[heard_count - 2].text, "n"), length);
        assert_int_equal(strspn(heard[heard_count - 1].text, "n"), length);
    }
}

static void test_each_group_has_a_stack(void **state)
{
    tool_start(set_up_ranges, NULL);
    assert_int_equal(marker_push(1, "a"), 0);
    assert_int_equal(marker_push(2, "b"), 0);
    assert_int_equal(marker_push(1, "c"), 1);
    assert_int_equal(marker_pop(3), -1);
    assert_int_equal(marker_pop(2), 0);
    assert_int_equal(marker_pop(1), 1);
    assert_int_equal(marker_pop(1), 0);
    expect_story("+a +b +c -b -c -a");
}

static void test_a_range_is_heard_whole_or_not_at_all(void **state)
{
    tool_start(set_up_ranges, NULL);
    marker_push(0, "heard");
    assert_ok(rocprofiler_stop_context(context));
    marker_push(0, "unheard");
    assert_ok(rocprofiler_start_context(context));
    assert_int_equal(marker_push(0, "inner"), 2);
    marker_pop(0);
    marker_pop(0);
    assert_ok(rocprofiler_stop_context(context));
    marker_pop(0);
    expect_story("+heard +inner -inner -heard");
    assert_int_equal(heard[1].record.correlation_id.ancestor, heard[0].record.correlation_id.internal);
}

static void test_ranges_past_the_depth_limit_are_counted_as_lost(void **state)
{
    tool_start(set_up_ranges, NULL);
    for (int depth = 0; depth < MAX_DEPTH + 5; depth++)
        assert_int_equal(marker_push(0, "deep"), depth);
    for (int depth = MAX_DEPTH + 5; depth--;)
        assert_int_equal(marker_pop(0), depth);
    assert_int_equal(heard_count, 2 * MAX_DEPTH);
    assert_int_equal(lost_count, 5);
    assert_non_null(strstr(last_notice, "deeper than 1024"));
}

static void test_process_ranges_past_the_limit_are_counted_as_lost(void **state)
{
    tool_start(set_up_ranges, NULL);
    for (uint64_t id = 1; id <= MAX_OPEN + 2; id++)
        assert_int_equal(marker_start("open"), id);
    for (uint64_t id = 0; id <= MAX_OPEN + 3; id++)
        marker_stop(id);
    assert_int_equal(heard_count, 2 * MAX_OPEN);
    assert_int_equal(lost_count, 2);
}

static uint64_t handed_over;

static void *stop_handed_range(void *index)
{
    marker_stop(handed_over);
    return NULL;
}

static void test_another_thread_may_stop_a_process_range(void **state)
{
    tool_start(set_up_ranges, NULL);
    handed_over = marker_start("job");
    run_threads(1, stop_handed_range);
    marker_stop(handed_over);
    expect_story("+job -job");
    assert_int_equal(heard[1].record.thread_id, gettid());
}

static int note_argument(rocprofiler_callback_tracing_kind_t kind, int operation, uint32_t number,
                         const void *address, int32_t indirections, const char *type, const char *name,
                         const char *value, int32_t dereferences, void *text)
{
    sprintf(text, "%s %s = %s", type, name, value);
    return 0;
}

static void hear_call(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *data,
                      void *unused)
{
    hear(record, data, NULL);
    assert_ok(rocprofiler_iterate_callback_tracing_kind_operation_args(record, note_argument, 1,
                                                                       heard[heard_count - 1].text));
}

static void set_up_calls(void)
{
    assert_ok(rocprofiler_configure_callback_tracing_service(
        context_new(), ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API, NULL, 0, hear_call, NULL));
}

static void test_the_calls_themselves_with_their_arguments(void **state)
{
    tool_start(set_up_calls, NULL);
    marker_push(0, "a");
    marker_pop(0);
    marker_stop(marker_start(NULL));
    const int operations[] = {CORE(roctxRangePushA), CORE(roctxRangePop), CORE(roctxRangeStartA),
                              CORE(roctxRangeStop)};
    const char *const arguments[] = {"const char* message = a", "", "const char* message = (null)",
                                     "roctx_range_id_t id = 1"};
    assert_int_equal(heard_count, 8);
    for (size_t i = 0; i < heard_count; i++) {
        assert_int_equal(heard[i].record.operation, operations[i / 2]);
        assert_string_equal(heard[i].text, arguments[i / 2]);
    }
}

static _Atomic uint64_t closed, mismatched;

static void match(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *data, void *unused)
{
    if (record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER) {
        data->value = record.correlation_id.internal;
        return;
    }
    closed++;
    mismatched += data->value != record.correlation_id.internal || record.thread_id != (uint64_t)gettid();
}

static void set_up_matching(void)
{
    assert_ok(rocprofiler_configure_callback_tracing_service(
        context_new(), ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_RANGE_API, NULL, 0, match, NULL));
}

static void *mark_often(void *index)
{
    for (int i = 0; i < EACH; i++) {
        mismatched += marker_push(0, "thread") != 0;
        marker_stop(marker_start("process"));
        mismatched += marker_pop(0) != 0;
    }
    marker_push(0, "left open as the thread ends");
    return NULL;
}

static void test_threads_keep_their_ranges_apart(void **state)
{
    tool_start(set_up_matching, NULL);
    run_threads(THREADS, mark_often);
    assert_int_equal(closed, 2 * THREADS * EACH);
    assert_int_equal(mismatched, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ranges_nest_and_give_their_depth),
        cmocka_unit_test(test_a_name_may_be_reused_at_once),
        cmocka_unit_test(test_each_group_has_a_stack),
        cmocka_unit_test(test_a_range_is_heard_whole_or_not_at_all),
        cmocka_unit_test(test_ranges_past_the_depth_limit_are_counted_as_lost),
        cmocka_unit_test(test_process_ranges_past_the_limit_are_counted_as_lost),
        cmocka_unit_test(test_another_thread_may_stop_a_process_range),
        cmocka_unit_test(test_the_calls_themselves_with_their_arguments),
        cmocka_unit_test(test_threads_keep_their_ranges_apart),
    };
    return run_each_in_a_process(tests, COUNT_OF(tests));
}
