/* Counter values gathered by kernel name, over all the processes of a trace. All zeros is an empty set. */
#pragma once

#include "analysis/gaps.h"

struct counter_summary {
    const char *name;
    uint64_t count;       /* 0 if it was asked for and never collected */
    double sum, min, max; /* the last two are NaN with no values */
    bool spans_launches;
};

struct counted_kernel {
    ARRAY(struct counter_summary) counters; /* in the order asked */
};

struct kernel_counters {
    ARRAY(struct counted_kernel) kernels; /* numbered as kernel_names */
    struct intern kernel_names, counter_names;
    struct map place_by_names;

    /* Spares the current process's records the names. */
    const struct trace_process *process;
    struct map place_by_indexes;
};

void kernel_counters_add(struct kernel_counters *all, const struct trace_process *process,
                         const struct count_record *count);

/* Says which values are missing, and which span launches. */
void kernel_counters_finish(const struct kernel_counters *all, struct gaps *gaps);

/* By demangled name; NULL if the kernel was not counted. Lasts until the next addition. */
const struct counted_kernel *kernel_counters_find(const struct kernel_counters *all, const char *name);

void kernel_counters_free(struct kernel_counters *all);

/* NaN with no values. */
double counter_mean(const struct counter_summary *counter);

/* "exact", "several launches" or "missing". */
const char *counter_method(const struct counter_summary *counter);
