/* Where the time went in a whole trace, from one pass over it. Memory grows with the names alone. */
#pragma once

#include "analysis/devices.h"
#include "analysis/gaps.h"
#include "analysis/hotspots.h"
#include "analysis/kernel_counters.h"
#include "analysis/ranks.h"
#include "analysis/sampled/attribution.h"
#include "analysis/tally.h"

struct summary {
    struct trace *trace;
    struct tally kernels;     /* by demangled name */
    struct tally copies;      /* by the labels of copy_names */
    struct tally allocations; /* by the labels of allocation_names */
    struct tally scratch;     /* by the labels of scratch_names */
    struct tally calls, ranges, marks;
    uint64_t submit_ns, wait_ns; /* summed over threads; a call made inside another counts once */
    bool has_records;
    struct interval span;    /* from the first record's start to the last one's end */
    struct interval pc_span; /* of the PC samples, which are part of `span` only if there is nothing else */
    struct kernel_counters counters, range_counters;
    struct sampling sampling;
    struct hotspots hotspots;
    struct devices devices;
    struct gaps gaps;
    struct ranks ranks;
};

/* Called often during a scan, which advances trace.scanned_bytes. */
struct scan_listener {
    void *context;
    void (*progress)(void *context);
};

/* The trace must outlast the summary. `listener` may be NULL. */
struct summary *summary_create(struct trace *trace, const struct scan_listener *listener,
                               struct error *error);
void summary_free(struct summary *summary);
