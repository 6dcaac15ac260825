/* Packs hardware counters into few passes. Private to src/counters.
 *
 * The counters that one result needs stay in one pass wherever a pass can hold them, even if that means
 * collecting one of them in several passes: a ratio is only exact when both sides saw the same launch. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

typedef ARRAY(uint32_t) index_list;

/* One hardware counter: it takes `cost` of the `registers` of its pool, or is free if that is 0. */
struct need {
    uint8_t pool;
    unsigned cost, registers;
};

#define NO_PASS UINT32_MAX

/* What one result needs. */
struct demand {
    index_list needs; /* without repeats */
    uint32_t home;    /* filled in: the pass that has them all, or NO_PASS */
};

typedef ARRAY(index_list) pass_list;

/* Gives the needs of each pass, for the caller to free even on failure. False if memory ran out. */
bool passes_pack(const struct need *needs, struct demand *demands, size_t demand_count, pass_list *passes);
