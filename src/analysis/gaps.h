/* What a trace lacks, in the words that every report and export uses. All zeros is an empty list. */
#pragma once

#include "analysis/ranks.h"
#include "base/array.h"
#include "base/intern.h"
#include "base/macros.h"
#include "trace/reader.h"

enum gap_kind {
    GAP_OF_PROCESS, /* there may be one or two for each of many processes */
    GAP_OF_TRACE,
    GAP_NOTE
};

struct gap {
    enum gap_kind kind;
    const char *text; /* one line, with no full stop */
};

struct gaps {
    ARRAY(struct gap) all; /* no text comes twice */
    struct intern texts;
    bool incomplete;
    uint64_t dropped, damaged_chunks;
    const char *damage; /* the text about damaged chunks, if there are any */
};

/* The ranges that a process never closed. */
struct unfinished_ranges {
    uint64_t count;
    struct range_open_record latest;
};

/* Call for each process once it has been scanned, and then gaps_finish. */
void gaps_add_process(struct gaps *gaps, const struct trace_process *process,
                      const struct unfinished_ranges *unfinished);
void gaps_add_ranks(struct gaps *gaps, const struct ranks *ranks);
void gaps_finish(struct gaps *gaps, const struct trace *trace, bool has_events);

/* Gives the text, which lasts as long as the list. */
PRINTF_LIKE(3) const char *gaps_add(struct gaps *gaps, enum gap_kind kind, const char *format, ...);

void gaps_free(struct gaps *gaps);

/* "exited", "replaced", "cut" or "running". */
const char *ending_name(const struct trace_process *process);
