#include "base/clock.h"
#include "inject/sdk/buffers.h"
#include "sdk_test.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 32768, WRITERS = 4, CROWD = 40, EACH = 25000, NEVER = 2 * SIZE, KIND = 5 };

enum { HANDLER = WRITERS + CROWD }; /* a writer whose records may pass those that it interrupted */

struct numbered {
    uint64_t writer, number, inverse, padding;
};
enum { HALF = SIZE / sizeof(struct numbered) };

static struct sink {
    rocprofiler_buffer_id_t id;
    _Atomic uint64_t calls, records, drops, faults, thread;
    _Atomic uint64_t next[HANDLER + 1];
    uint64_t last_writer;
    void (*also)(void); /* runs in each callback */
} sinks[2], *const sink = sinks;

static struct {
    rocprofiler_buffer_policy_t policy;
    size_t watermark;
    bool second_has_a_thread;
} plan;

static void receive(rocprofiler_context_id_t context, rocprofiler_buffer_id_t id,
                    rocprofiler_record_header_t **headers, size_t count, void *data, uint64_t drops)
{
    struct sink *to = data;
    to->thread = (uint64_t)gettid();
    to->calls++;
    if (to->also)
        to->also();
    to->faults += !count || id.handle != to->id.handle || drops < to->drops;
    for (size_t i = 0; i < count; i++) {
        const struct numbered *record = headers[i]->payload;
        to->faults += headers[i]->category != ROCPROFILER_BUFFER_CATEGORY_TRACING ||
                      headers[i]->kind != KIND || record->inverse != ~record->number ||
                      (record->number < to->next[record->writer] && record->writer != HANDLER);
        to->next[record->writer] = record->number + 1;
        to->last_writer = record->writer;
    }
    to->drops = drops;
    to->records += count;
}

static void set_up(void)
{
    const rocprofiler_context_id_t context = context_new();
    for (size_t i = 0; i < COUNT_OF(sinks); i++)
        assert_ok(rocprofiler_create_buffer(context, SIZE - 100, plan.watermark, plan.policy, receive,
                                            &sinks[i], &sinks[i].id));
    rocprofiler_callback_thread_t thread = {0};
    if (plan.second_has_a_thread)
        assert_ok(rocprofiler_create_callback_thread(&thread));
    assert_ok(rocprofiler_assign_callback_thread(sinks[1].id, thread));
}

#define start(policy_name, mark) \
    (plan.policy = ROCPROFILER_BUFFER_POLICY_##policy_name, plan.watermark = (mark), tool_start(set_up, NULL))

static __typeof__(buffer_write) *write_one; /* every test runs with each of the two */
static _Atomic uint64_t written[HANDLER + 1];

static void write_by(__typeof__(buffer_write) *how, const struct sink *to, size_t writer, size_t size)
{
    const uint64_t number = written[writer];
    const struct numbered record[16] = {{writer, number, ~number}};
    how(buffer_find(to->id), ROCPROFILER_BUFFER_CATEGORY_TRACING, KIND, record, size);
    written[writer] = number + 1;
}

static void write_as(const struct sink *to, size_t writer, size_t count)
{
    for (size_t i = 0; i < count; i++)
        write_by(write_one, to, writer, sizeof(struct numbered));
}

static void *write_three(void *writer)
{
    write_as(sink, WRITERS + (size_t)writer, 3);
    return NULL;
}

static void *write_many(void *writer)
{
    write_as(sink, (size_t)writer, EACH);
    return NULL;
}

static uint64_t drops_of(const struct sink *from)
{
    uint64_t count;
    assert_ok(wavetap_query_buffer_drops(from->id, &count));
    return count;
}

static void flush_and_expect(const struct sink *from, uint64_t records, uint64_t drops)
{
    assert_ok(rocprofiler_flush_buffer(from->id));
    assert_int_equal(from->records, records);
    assert_int_equal(drops_of(from), drops);
    assert_int_equal(from->faults, 0);
}

static _Atomic uint64_t gate;

static void wait_at_gate(void)
{
    while (!gate)
        clock_sleep(NS_PER_MS / 10);
}

static void test_lossless_delivers_all_in_each_writers_order(void **state)
{
    start(LOSSLESS, SIZE / 2);
    run_threads(WRITERS, write_many);
    flush_and_expect(sink, WRITERS * EACH, 0);
}

static void *write_and_check_flushes(void *writer)
{
    for (int i = 0; writer == 0 && i < 200; i++) {
        const uint64_t before = written[1 + i % (WRITERS - 1)];
        sink->faults += rocprofiler_flush_buffer(sink->id) || sink->next[1 + i % (WRITERS - 1)] < before;
    }
    return write_many(writer);
}

static void test_a_flush_delivers_what_other_threads_wrote_before_it(void **state)
{
    start(LOSSLESS, SIZE / 2);
    run_threads(WRITERS, write_and_check_flushes);
    flush_and_expect(sink, WRITERS * EACH, 0);
}

static void *write_variously(void *writer)
{
    unsigned seed = (unsigned)(size_t)writer;
    for (int i = 0; i < EACH / 10; i++)
        write_by(rand_r(&seed) % 16 ? write_one : buffer_write, sink, (size_t)writer,
                 sizeof(struct numbered) + (size_t)rand_r(&seed) % 256);
    return NULL;
}

static void test_a_crowd_keeps_its_order_whatever_it_writes(void **state)
{
    start(LOSSLESS, SIZE - 1);
    run_threads(CROWD, write_variously);
    flush_and_expect(sink, CROWD * (EACH / 10), 0);
}

static void test_an_ordered_record_follows_those_of_other_threads(void **state)
{
    start(LOSSLESS, NEVER);
    write_as(sink, 0, 1);
    run_threads(WRITERS, write_three);
    write_by(buffer_write, sink, 0, sizeof(struct numbered));
    flush_and_expect(sink, WRITERS * 3 + 2, 0);
    assert_int_equal(sink->last_writer, 0);
}

static void test_the_watermark_counts_the_records_of_idle_threads(void **state)
{
    start(LOSSLESS, SIZE / 2);
    run_threads(CROWD, write_three);
    write_as(sink, 0, HALF / 2 - CROWD * 3 - 1);
    clock_sleep(20 * NS_PER_MS);
    assert_int_equal(sink->calls, 0);
    write_as(sink, 0, 1);
    await_count(&sink->records, HALF / 2);
    assert_int_equal(sink->calls, 1);
}

static void test_threads_fill_the_buffer_exactly(void **state)
{
    start(DISCARD, NEVER);
    run_threads(CROWD, write_three);
    run_threads(WRITERS, write_many);
    flush_and_expect(sink, HALF, CROWD * 3 + WRITERS * EACH - HALF);
}

static atomic_int handler_allowance;

static void write_in_handler(int signal_number)
{
    if (handler_allowance-- > 0)
        write_as(sink, HANDLER, 1);
}

/* The buffer never fills, so the interrupted thread is never waiting for room. */
static void test_a_signal_handler_may_interrupt_a_write(void **state)
{
    start(LOSSLESS, NEVER);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = write_in_handler}, NULL);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    assert_int_equal(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    timer_settime(timer, 0, &(struct itimerspec){clock_timespec(100000), clock_timespec(100000)}, NULL);
    while (written[HANDLER] < 200) {
        handler_allowance = HALF / 4;
        write_as(sink, 0, HALF / 2);
        handler_allowance = 0;
        flush_and_expect(sink, written[0] + written[HANDLER], 0);
    }
    timer_delete(timer);
}

static struct numbered *unreadable;
static rocprofiler_status_t status_in_handler;

static void flush_in_handler(int signal_number)
{
    status_in_handler = rocprofiler_flush_buffer(sink->id);
    mprotect(unreadable, sizeof *unreadable, PROT_READ);
}

/* The signal is the fault of copying the record. */
static void test_a_flush_that_interrupts_a_write_delivers_what_it_can(void **state)
{
    start(LOSSLESS, NEVER);
    unreadable = mmap(NULL, sizeof *unreadable, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *unreadable = (struct numbered){1, 0, ~UINT64_C(0)};
    mprotect(unreadable, sizeof *unreadable, PROT_NONE);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = flush_in_handler}, NULL);
    write_as(sink, 0, HALF / 2);
    write_one(buffer_find(sink->id), ROCPROFILER_BUFFER_CATEGORY_TRACING, KIND, unreadable,
              sizeof *unreadable);
    assert_fails(status_in_handler, BUFFER_BUSY);
    if (write_one == buffer_write_staged)
        assert_true(sink->records >= HALF / 2 - buffer_find(sink->id)->stage_size / sizeof *unreadable);
    flush_and_expect(sink, HALF / 2 + 1, 0);
}

static void test_lossless_needs_no_watermark(void **state)
{
    start(LOSSLESS, NEVER);
    run_threads(WRITERS, write_many);
    flush_and_expect(sink, WRITERS * EACH, 0);
}

static void test_discard_delivers_or_counts_each_record(void **state)
{
    start(DISCARD, SIZE / 2);
    run_threads(WRITERS, write_many);
    flush_and_expect(sink, WRITERS * EACH - drops_of(sink), drops_of(sink));
    assert_int_equal(sink->drops, drops_of(sink));
}

static void test_discard_loses_nothing_while_the_tool_keeps_up(void **state)
{
    start(DISCARD, SIZE);
    for (uint64_t round = 1; round <= 20; round++) {
        write_as(sink, 0, HALF);
        await_count(&sink->records, round * HALF);
    }
    flush_and_expect(sink, 20 * HALF, 0);
}

static void test_a_watermark_above_the_size_waits_for_a_flush(void **state)
{
    start(NONE, NEVER);
    write_as(sink, 0, HALF + 7);
    assert_int_equal(sink->calls, 0);
    flush_and_expect(sink, HALF, 7);
    write_as(sink, 0, HALF + 1);
    flush_and_expect(sink, 2 * HALF, 8);
    assert_int_equal(sink->drops, 8);
}

static void test_the_watermark_counts_payload_bytes(void **state)
{
    start(LOSSLESS, 10 * sizeof(struct numbered));
    write_as(sink, 0, 9);
    clock_sleep(20 * NS_PER_MS);
    assert_int_equal(sink->calls, 0);
    write_as(sink, 0, 1);
    await_count(&sink->records, 10);
    flush_and_expect(sink, 10, 0);
    assert_int_equal(sink->calls, 1); /* none for an empty buffer */
}

static void test_a_watermark_of_zero_needs_no_flush(void **state)
{
    start(LOSSLESS, 0);
    run_threads(WRITERS, write_many);
    await_count(&sink->records, WRITERS * EACH);
    assert_int_equal(sink->faults, 0);
}

static void test_a_slow_callback_does_not_stall_writers_that_have_room(void **state)
{
    sink->also = wait_at_gate;
    start(LOSSLESS, 0);
    write_as(sink, 0, 1);
    await_count(&sink->calls, 1);
    write_as(sink, 0, HALF);
    assert_int_equal(sink->records, 0);
    assert_fails(rocprofiler_destroy_buffer(sink->id), BUFFER_BUSY);
    gate = 1;
    flush_and_expect(sink, 1 + HALF, 0);
}

static void test_a_slow_callback_never_stalls_discard(void **state)
{
    sink->also = wait_at_gate;
    start(DISCARD, 0);
    write_as(sink, 0, 1);
    await_count(&sink->calls, 1);
    write_as(sink, 0, HALF + 1000);
    gate = 1;
    flush_and_expect(sink, 1 + HALF, 1000);
    assert_int_equal(sink->drops, 1000);
}

static void test_a_cancelled_writer_leaves_the_buffer_usable(void **state)
{
    sink->also = wait_at_gate;
    start(LOSSLESS, NEVER);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_many, NULL), 0);
    await_count(&sink->calls, 1);
    pthread_cancel(writer);
    clock_sleep(20 * NS_PER_MS);
    gate = 1;
    pthread_join(writer, NULL);
    flush_and_expect(sink, EACH, 0);
}

static void test_a_record_larger_than_the_buffer_is_counted(void **state)
{
    static const char huge[SIZE + 1];
    start(LOSSLESS, SIZE);
    write_one(buffer_find(sink->id), ROCPROFILER_BUFFER_CATEGORY_TRACING, KIND, huge, sizeof huge);
    write_as(sink, 0, 1);
    flush_and_expect(sink, 1, 1);
}

static void test_a_buffer_with_its_own_thread_passes_a_slow_one(void **state)
{
    sink->also = wait_at_gate;
    plan.second_has_a_thread = true;
    start(LOSSLESS, 0);
    write_as(sink, 0, 1);
    await_count(&sink->calls, 1);
    write_as(&sinks[1], 0, 3 * HALF);
    flush_and_expect(&sinks[1], 3 * HALF, 0);
    assert_true(sinks[1].thread != sink->thread && sinks[1].thread != (uint64_t)gettid());
    gate = 1;
    flush_and_expect(sink, 1, 0);
}

static void fill_the_other(void)
{
    write_as(&sinks[1], 1, 3 * HALF);
    sink->faults += rocprofiler_flush_buffer(sinks[1].id) != ROCPROFILER_STATUS_SUCCESS;
}

static void test_a_callback_may_fill_another_buffer_of_its_thread(void **state)
{
    sink->also = fill_the_other;
    start(LOSSLESS, NEVER);
    write_as(sink, 0, 1);
    flush_and_expect(sink, 1, 0);
    assert_int_equal(sinks[1].records, 3 * HALF);
}

static void overfill_its_own(void)
{
    sink->also = NULL;
    write_as(sink, 1, HALF + 5);
    sink->faults += rocprofiler_flush_buffer(sink->id) != ROCPROFILER_STATUS_ERROR_BUFFER_BUSY;
}

static void test_a_callback_that_overfills_its_own_buffer_drops_rather_than_hangs(void **state)
{
    sink->also = overfill_its_own;
    start(LOSSLESS, NEVER);
    write_as(sink, 0, 1);
    flush_and_expect(sink, 1 + HALF, 5);
}

static void test_destroying_does_not_flush(void **state)
{
    start(LOSSLESS, NEVER);
    struct buffer *buffer = buffer_find(sink->id);
    write_as(sink, 0, 3);
    assert_ok(rocprofiler_destroy_buffer(sink->id));
    for (size_t i = 0; i < HALF; i++)
        write_one(buffer, ROCPROFILER_BUFFER_CATEGORY_TRACING, KIND, &(struct numbered){0},
                  sizeof(struct numbered));
    assert_fails(rocprofiler_flush_buffer(sink->id), BUFFER_NOT_FOUND);
    assert_fails(rocprofiler_destroy_buffer(sink->id), BUFFER_NOT_FOUND);
    assert_int_equal(sink->calls, 0);
}

static void test_a_forked_child_delivers_only_its_own(void **state)
{
#ifdef __SANITIZE_THREAD__
    skip(); /* TSan allows no new thread in the child of a threaded process */
#endif
    start(LOSSLESS, NEVER);
    write_as(sink, 0, 5);
    if (fork() == 0) {
        write_as(sink, 0, 3 * HALF);
        _exit(rocprofiler_flush_buffer(sink->id) || sink->records != 3 * HALF || sink->faults);
    }
    int status = -1;
    wait(&status);
    assert_int_equal(status, 0);
    flush_and_expect(sink, 5, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lossless_delivers_all_in_each_writers_order),
        cmocka_unit_test(test_a_flush_delivers_what_other_threads_wrote_before_it),
        cmocka_unit_test(test_a_crowd_keeps_its_order_whatever_it_writes),
        cmocka_unit_test(test_an_ordered_record_follows_those_of_other_threads),
        cmocka_unit_test(test_the_watermark_counts_the_records_of_idle_threads),
        cmocka_unit_test(test_threads_fill_the_buffer_exactly),
        cmocka_unit_test(test_a_signal_handler_may_interrupt_a_write),
        cmocka_unit_test(test_a_flush_that_interrupts_a_write_delivers_what_it_can),
        cmocka_unit_test(test_lossless_needs_no_watermark),
        cmocka_unit_test(test_discard_delivers_or_counts_each_record),
        cmocka_unit_test(test_discard_loses_nothing_while_the_tool_keeps_up),
        cmocka_unit_test(test_a_watermark_above_the_size_waits_for_a_flush),
        cmocka_unit_test(test_the_watermark_counts_payload_bytes),
        cmocka_unit_test(test_a_watermark_of_zero_needs_no_flush),
        cmocka_unit_test(test_a_slow_callback_does_not_stall_writers_that_have_room),
        cmocka_unit_test(test_a_slow_callback_never_stalls_discard),
        cmocka_unit_test(test_a_cancelled_writer_leaves_the_buffer_usable),
        cmocka_unit_test(test_a_record_larger_than_the_buffer_is_counted),
        cmocka_unit_test(test_a_buffer_with_its_own_thread_passes_a_slow_one),
        cmocka_unit_test(test_a_callback_may_fill_another_buffer_of_its_thread),
        cmocka_unit_test(test_a_callback_that_overfills_its_own_buffer_drops_rather_than_hangs),
        cmocka_unit_test(test_destroying_does_not_flush),
        cmocka_unit_test(test_a_forked_child_delivers_only_its_own),
    };
    write_one = buffer_write;
    const int failed = run_each_in_a_process(tests, COUNT_OF(tests));
    write_one = buffer_write_staged;
    return failed + run_each_in_a_process(tests, COUNT_OF(tests));
}
