/* cmocka with the headers it expects, and a seeded generator for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

/* SplitMix64. */
static inline uint64_t random_next(uint64_t *seed)
{
    uint64_t value = (*seed += 0x9e3779b97f4a7c15);
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

/* `make fuzz` sets these two. */
static inline uint64_t fuzz_rounds(void)
{
    return strtoull(getenv("FUZZ_ROUNDS") ?: "300", NULL, 0);
}

static inline uint64_t fuzz_first_seed(void)
{
    return strtoull(getenv("FUZZ_SEED") ?: "1", NULL, 0);
}
