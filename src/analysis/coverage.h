/* The exact length of the union of intervals that come in any order. All zeros is an empty one. */
#pragma once

#include "analysis/sorter.h"
#include "base/macros.h"

#include <stdint.h>

struct interval {
    uint64_t start, end;
};

/* An end that cannot wrap round, whatever a damaged record holds. */
static inline uint64_t interval_end(uint64_t start, uint64_t duration)
{
    return start + duration < start ? UINT64_MAX : start + duration;
}

/* For qsort, on times or on intervals by their starts. */
static inline int compare_times(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return COMPARE(a, b);
}

/* The same, on doubles or on structs that start with one. */
static inline int compare_reals(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

struct coverage {
    struct sorter *sorter;
    struct interval latest; /* not yet in the sorter, as the next may extend it */
    struct interval span;   /* these two are set by coverage_finish */
    uint64_t covered;
};

void coverage_add(struct coverage *coverage, uint64_t start, uint64_t duration);

/* Releases its memory too. */
void coverage_finish(struct coverage *coverage);
