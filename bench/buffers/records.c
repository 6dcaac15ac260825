/* The cost of a 96-byte record, written to a lossless SDK buffer and read by the tool's callback.
 * It is the CPU time of the whole process, so both the writers and the callback thread count. The writers are
 * pinned to the cores in turn, since on one core they would never contend. Calls' records are staged; the
 * others, such as those of device work, keep their order across threads. */
#include "../floor.h"
#include "inject/sdk/buffers.h"

#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_THREADS = 4, ROUNDS = 7, RECORDS = 2000000, BUFFER_SIZE = 1 << 20 };

static rocprofiler_buffer_id_t buffer_id;
static uint64_t delivered;
static __typeof__(buffer_write) *write_one;

static void receive(rocprofiler_context_id_t context, rocprofiler_buffer_id_t source,
                    rocprofiler_record_header_t **headers, size_t count, void *data, uint64_t drops)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += *(const uint64_t *)headers[i]->payload;
    delivered += sum;
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *unused)
{
    rocprofiler_context_id_t context = {0};
    if (rocprofiler_create_context(&context) ||
        rocprofiler_create_buffer(context, BUFFER_SIZE, BUFFER_SIZE / 2, ROCPROFILER_BUFFER_POLICY_LOSSLESS,
                                  receive, NULL, &buffer_id))
        abort();
    return 0;
}

static rocprofiler_tool_configure_result_t *configure(uint32_t version, const char *runtime_version,
                                                      uint32_t priority, rocprofiler_client_id_t *client)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize};
    return &result;
}

static void *write_records(void *count)
{
    struct buffer *buffer = buffer_find(buffer_id);
    const uint64_t record[12] = {1};
    for (size_t i = 0; i < (size_t)count; i++)
        write_one(buffer, ROCPROFILER_BUFFER_CATEGORY_TRACING, 1, record, sizeof record);
    return NULL;
}

static pthread_t start_on_next_core(size_t records)
{
    static int core = -1;
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    do
        core = (core + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(core, &cores));
    CPU_ZERO(&cores);
    CPU_SET(core, &cores);

    pthread_t thread;
    if (pthread_create(&thread, NULL, write_records, (void *)records) ||
        pthread_setaffinity_np(thread, sizeof cores, &cores))
        abort();
    return thread;
}

static double record_ns(__typeof__(buffer_write) *writer, size_t thread_count)
{
    write_one = writer;
    uint64_t best = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[MAX_THREADS];
        delivered = 0;
        const uint64_t start = clock_read(CLOCK_PROCESS_CPUTIME_ID);
        for (size_t i = 0; i < thread_count; i++)
            threads[i] = start_on_next_core(RECORDS / thread_count);
        for (size_t i = 0; i < thread_count; i++)
            pthread_join(threads[i], NULL);
        if (rocprofiler_flush_buffer(buffer_id) || delivered != RECORDS)
            abort();
        const uint64_t spent = clock_read(CLOCK_PROCESS_CPUTIME_ID) - start;
        best = spent < best ? spent : best;
    }
    return (double)best / RECORDS;
}

int main(void)
{
    rocprofiler_force_configure(configure);
    const double unit = clock_call_ns();
    printf("clock_gettime: %.1f ns; a record's cost in those (target: at most 1)\n", unit);
    puts("writers  staged  ordered");
    for (size_t threads = 1; threads <= MAX_THREADS; threads *= 2)
        printf("%7zu  %6.2f  %7.2f\n", threads, record_ns(buffer_write_staged, threads) / unit,
               record_ns(buffer_write, threads) / unit);
    return 0;
}
