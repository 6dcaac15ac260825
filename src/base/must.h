/* For the command only: code that runs in the profiled program must survive a failed allocation. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

/* Passes an allocation through, or ends the process if it failed. */
__attribute__((returns_nonnull)) static inline void *must_have(void *allocation)
{
    if (!allocation) {
        fputs("wavetap: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return allocation;
}

#define must(allocation) ((__typeof__(allocation))must_have(allocation))
