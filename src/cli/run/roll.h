/* How the `wavetap run` of each rank in a job learns of the others: by empty files in a folder of the trace,
 * which the last to end removes. It needs no lock and no network, and no rank waits for another. */
#pragma once

#include "base/error.h"
#include "base/rank.h"

struct roll {
    struct rank rank;
    uint32_t expected; /* the ranks that will write to this trace; below 2, there is no roll to keep */
};

enum roll_turn {
    ROLL_LAST,         /* the trace is whole, and this rank presents it */
    ROLL_OTHERS_RUN,   /* one of those will */
    ROLL_OTHERS_ABSENT /* the rest have not begun, and perhaps never will */
};

static inline bool roll_is_kept(const struct roll *roll)
{
    return roll->expected > 1;
}

/* Whether other ranks of this job began the trace, and this one has yet to join it. */
bool roll_awaits(const struct roll *roll, const char *trace_path);

int roll_begin(const struct roll *roll, const char *trace_path, struct error *error);
enum roll_turn roll_end(const struct roll *roll, const char *trace_path);
