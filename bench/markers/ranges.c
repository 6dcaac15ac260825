/* The cost of a ROCTx push and pop, on one thread and on several:
 *
 *     wavetap run -- build/bench/marker_ranges
 *
 * It is each thread's CPU time, so page faults and new chunks of the trace count, and waiting for a core does
 * not. */
#include "../floor.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>

enum { STEPS = 4, MAX_THREADS = 1 << (STEPS - 1), ROUNDS = 15, PAIRS = 100000 };

static _Atomic uint64_t spent_ns;

static void *push_and_pop(void *unused)
{
    static const char *const names[] = {"forward", "attention", "aten::layer_norm", "optimizer.step#AdamW"};
    const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < PAIRS; i++) {
        roctxRangePush(names[i % 4]);
        roctxRangePop();
    }
    spent_ns += clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    return NULL;
}

static double pair_ns(int thread_count)
{
    pthread_t threads[MAX_THREADS];
    spent_ns = 0;
    for (int i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, push_and_pop, NULL);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return (double)spent_ns / thread_count / PAIRS;
}

int main(void)
{
    /* The fastest round of each, taking turns, so that a busy machine slows all alike. */
    double unit = clock_call_ns(), best[STEPS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int step = 0; step < STEPS; step++) {
            const double cost = pair_ns(1 << step);
            best[step] = round ? MIN(cost, best[step]) : cost;
        }
        const double again = clock_call_ns();
        unit = MIN(unit, again);
    }
    printf("clock_gettime: %.1f ns\nthreads  ns a pair  in clock_gettime (target: at most 6)\n", unit);
    for (int step = 0; step < STEPS; step++)
        printf("%7d  %9.1f  %.2f\n", 1 << step, best[step], best[step] / unit);
    return 0;
}
