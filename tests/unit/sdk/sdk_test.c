#include "sdk_test.h"

#include "base/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_HEARD = 4096, NOTICE_SIZE = 512, MAX_THREADS = 64, TIME_LIMIT_S = 60 };

#ifdef __SANITIZE_THREAD__
/* TSan would sleep a second as each test's process ends, for the callback threads, which never do. */
EXPORTED const char *__tsan_default_options(void)
{
    return "atexit_sleep_ms=0";
}
#endif

int run_each_in_a_process(const struct CMUnitTest *tests, size_t count)
{
    int failed = 0;
    for (size_t i = 0; i < count; i++) {
        fflush(NULL);
        if (fork() == 0) {
            alarm(TIME_LIMIT_S);
            const struct CMUnitTest one[] = {tests[i]};
            exit(cmocka_run_group_tests_name(tests[i].name, one, NULL, NULL));
        }
        int status = -1;
        wait(&status);
        if (status)
            print_error("%s ended with wait status %d\n", tests[i].name, status);
        failed += status != 0;
    }
    return failed;
}

_Atomic uint64_t lost_count;
char last_notice[NOTICE_SIZE];

static void on_notice(const char *text, uint64_t lost, void *unused)
{
    lost_count += lost;
    snprintf(last_notice, sizeof last_notice, "%s", text);
}

static struct {
    void (*set_up)(void), (*tear_down)(void);
    rocprofiler_client_id_t *client;
    rocprofiler_client_finalize_t finalize_early;
} tool;

static int initialize(rocprofiler_client_finalize_t finalize_early, void *unused)
{
    tool.finalize_early = finalize_early;
    tool.set_up();
    return -1; /* ignored */
}

static void finalize(void *unused)
{
    if (tool.tear_down)
        tool.tear_down();
}

static rocprofiler_tool_configure_result_t *configure(uint32_t version, const char *runtime_version,
                                                      uint32_t priority, rocprofiler_client_id_t *client)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize};
    tool.client = client;
    return &result;
}

void tool_start(void (*set_up)(void), void (*tear_down)(void))
{
    tool.set_up = set_up;
    tool.tear_down = tear_down;
    assert_ok(wavetap_at_notice(on_notice, NULL));
    assert_ok(rocprofiler_force_configure(configure));
}

void tool_stop(void)
{
    tool.finalize_early(*tool.client);
}

rocprofiler_context_id_t context_new(void)
{
    rocprofiler_context_id_t context = {0};
    assert_ok(rocprofiler_create_context(&context));
    assert_ok(rocprofiler_start_context(context));
    return context;
}

struct heard heard[MAX_HEARD];
size_t heard_count;

static const char *text_of(const rocprofiler_callback_tracing_record_t *record)
{
    const union {
        rocprofiler_callback_tracing_marker_api_data_t marker;
        rocprofiler_callback_tracing_code_object_load_data_t code_object;
        rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t symbol;
    } *payload = record->payload;
    if (record->kind == ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_RANGE_API)
        return payload->marker.args.roctxMarkA.message;
    if (record->kind != ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT)
        return "";
    return record->operation == ROCPROFILER_CODE_OBJECT_LOAD ? payload->code_object.uri
                                                             : payload->symbol.kernel_name;
}

void hear(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *user_data, void *unused)
{
    struct heard *entry = &heard[heard_count++ % MAX_HEARD];
    *entry = (struct heard){record, user_data->value};
    snprintf(entry->text, sizeof entry->text, "%s", text_of(&record));
    user_data->value = heard_count;
}

void listen_to(rocprofiler_context_id_t context, rocprofiler_callback_tracing_kind_t kind)
{
    assert_ok(rocprofiler_configure_callback_tracing_service(context, kind, NULL, 0, hear, NULL));
}

void run_threads(size_t count, void *(*run)(void *index))
{
    pthread_t threads[MAX_THREADS];
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run, (void *)i), 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

void await_count(const _Atomic uint64_t *counter, uint64_t target)
{
    const uint64_t deadline = clock_now() + 20 * NS_PER_SECOND;
    while (*counter < target && clock_now() < deadline)
        clock_sleep(NS_PER_MS / 10);
    assert_in_range(*counter, target, UINT64_MAX);
}
