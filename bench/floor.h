/* The unit of the SDK's benchmarks: one call of clock_gettime, which carries over between machines. */
#pragma once

#include "base/clock.h"

/* CPU time in nanoseconds, from the fastest of several rounds. */
static inline double clock_call_ns(void)
{
    enum { ROUNDS = 7, CALLS = 200000 };
    uint64_t best = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < CALLS; i++)
            clock_now();
        const uint64_t spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
        best = spent < best ? spent : best;
    }
    return (double)best / CALLS;
}
