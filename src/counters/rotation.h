/* Deals a plan's runs out over successive launches of one kernel and shape, which is called a series.
 * A round is one launch for each run. Not thread-safe; all zeros is a fresh rotation for one device. */
#pragma once

#include "base/array.h"
#include "base/map.h"

struct series {
    void *round;     /* the caller's, while one is open */
    size_t next_run; /* 0 between rounds */
    uint64_t launches, rests_until;
    uint64_t seen_at[2], longest_gap; /* in the device's launches; the latest first */
};

struct rotation {
    ARRAY(struct series) all;
    struct map by_key; /* the index, plus 1 */
    size_t owner;      /* likewise: the series that has the device, where only one can */
    uint64_t launches;
};

/* Lasts until the next call. NULL if memory ran out. */
struct series *rotation_series(struct rotation *rotation, uint64_t key);

/* For a device that takes one series at a time. Gives whether this launch may have series->next_run. If it
 * takes the device from another, that one is put in `displaced`, and its round must be closed. */
bool rotation_claim(struct rotation *rotation, struct series *series, struct series **displaced);

/* The series that has the device, which it then no longer has; or NULL. */
struct series *rotation_evict(struct rotation *rotation);

/* Notes that a launch took series->next_run, and gives whether it was the round's last. */
bool rotation_advance(struct rotation *rotation, struct series *series, size_t run_count);

void rotation_free(struct rotation *rotation);
