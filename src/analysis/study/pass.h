/* One process on its way into a study. Its records are gathered, and then swept in order of time. */
#pragma once

#include "analysis/study/study.h"

enum work_flags {
    WORK_IS_KERNEL = 1,
    WORK_IN_GRAPH = 2,
    WORK_IN_STEP = 4,
    WORK_TO_HOST = 8,
    WORK_IS_TRANSFER = 16
};

struct work_item {
    uint64_t start, end;
    uint64_t subject; /* a kernel's shape, or a copy's bytes */
    uint16_t range;   /* the low bits of its correlation; see RECENT_RANGES */
    uint8_t flags, transfer_class;
    uint32_t path; /* that launched it */
};

/* A call or a range. The end is inverted so that, of two that start together, the outer comes first. */
struct host_item {
    uint64_t start, inverted_end;
    uint32_t index; /* of the function or the scope */
    uint32_t id;    /* the call's thread, or the range's correlation */
};

enum scope_kind { SCOPE_OUTSIDE_STEPS, SCOPE_OF_STEP, SCOPE_INSIDE_STEP };

struct scope_note {
    size_t path;
    enum scope_kind kind;
};

struct pass {
    struct study *study;
    const struct trace_process *process;
    struct sorter *work, *calls, *ranges;
    struct scope_note *scopes; /* indexed like the process's */
    size_t *activities;        /* like its functions, with one more for allocations */
    struct map submitters;     /* the threads that launched work */
    struct interval work_span, judged;

    ssize_t anchor; /* the kernel that starts each inferred step, or -1 */
    ARRAY(struct interval) step_marks;
    uint64_t kernels, kernels_at_first_anchor, kernels_at_last_anchor; /* in the order of the log */
    uint64_t last_step_work_end;
    size_t first_step; /* in the study's */
};

/* Sets the study's step_name, and gives the anchor. */
ssize_t steps_choose(struct study *study, const char *wanted);

/* Whether a range has the steps' name, whatever number follows it. */
bool steps_have_name(const struct study *study, const char *name);

/* Turns the marks into steps, and sets the judged time. */
void steps_lay_out(struct pass *pass);

void pass_sweep(struct pass *pass);

/* Gives each step its span, once the sweep has found where its work ended. */
void steps_finish(struct pass *pass);
