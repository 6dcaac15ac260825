/* The cost of a push and pop, ROCTx's on one thread and on several, and NVTX's on one:
 *
 *     wavetap run [--paused] -- build/bench/marker_ranges
 *
 * It is each thread's CPU time, so page faults and new chunks of the trace count, and waiting for a core does
 * not. */
#include "../floor.h"
#include "base/macros.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#ifdef HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>

enum { MAX_THREADS = 8, ROUNDS = 15, PAIRS = 100000 };

static void roctx_pair(const char *name)
{
    roctxRangePush(name);
    roctxRangePop();
}

#ifdef HAS_NVTX
static void nvtx_pair(const char *name)
{
    nvtxRangePushA(name);
    nvtxRangePop();
}

static void nvtx_domain_pair(const char *name)
{
    static nvtxDomainHandle_t domain;
    domain = domain ?: nvtxDomainCreateA("library");
    const nvtxEventAttributes_t event = {NVTX_VERSION, sizeof event, .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = name};
    nvtxDomainRangePushEx(domain, &event);
    nvtxDomainRangePop(domain);
}
#endif

static struct trial {
    const char *label;
    void (*pair)(const char *name);
    int threads;
    double best_ns;
} trials[] = {
    {"ROCTx", roctx_pair, 1}, {"ROCTx", roctx_pair, 2},
    {"ROCTx", roctx_pair, 4}, {"ROCTx", roctx_pair, MAX_THREADS},
#ifdef HAS_NVTX
    {"NVTX", nvtx_pair, 1},   {"NVTX domain", nvtx_domain_pair, 1},
#endif
};

static _Atomic uint64_t spent_ns;

static void *push_and_pop(void *trial)
{
    static const char *const names[] = {"forward", "attention", "aten::layer_norm", "optimizer.step#AdamW"};
    const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < PAIRS; i++)
        ((const struct trial *)trial)->pair(names[i % 4]);
    spent_ns += clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    return NULL;
}

static double pair_ns(struct trial *trial)
{
    pthread_t threads[MAX_THREADS];
    spent_ns = 0;
    for (int i = 0; i < trial->threads; i++)
        pthread_create(&threads[i], NULL, push_and_pop, trial);
    for (int i = 0; i < trial->threads; i++)
        pthread_join(threads[i], NULL);
    return (double)spent_ns / trial->threads / PAIRS;
}

int main(void)
{
    /* The fastest round of each, taking turns, so that a busy machine slows all alike. */
    double unit = clock_call_ns();
    for (int round = 0; round < ROUNDS; round++) {
        for (struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
            const double cost = pair_ns(trial);
            trial->best_ns = round ? MIN(cost, trial->best_ns) : cost;
        }
        const double again = clock_call_ns();
        unit = MIN(unit, again);
    }
    printf("clock_gettime: %.1f ns\n%-11s  threads  ns a pair  in clock_gettime (target: at most 6)\n", unit,
           "");
    for (const struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++)
        printf("%-11s  %7d  %9.1f  %.2f\n", trial->label, trial->threads, trial->best_ns,
               trial->best_ns / unit);
    return 0;
}
