/* What register writes tell: where each pipe's waves start, and the notes that the tracing software leaves
 * in the user-data registers about code objects and clocks. */
#pragma once

#include "threadtrace/decoder.h"

enum { ATT_PIPES = 8 };

struct att_loaded_code {
    uint64_t id, address, size;
    bool from_start; /* loaded before the trace began */
};

struct att_markers {
    uint64_t entry_registers[ATT_PIPES];
    ARRAY(struct att_loaded_code) code; /* by address */
    uint64_t real_frequency;
    uint32_t counter_period; /* in cycles; 0 if unknown */

    uint32_t code_fields[8];
    unsigned awaited_field; /* plus one; 0 between fields */
    uint32_t clock_words[2];
    unsigned clock_words_seen, clock_words_due;
    bool clock_is_short;
    uint64_t latest_real_time;
};

static inline unsigned att_pipe(uint64_t engine, uint64_t pipe)
{
    return (unsigned)((engine & 1) << 2 | pipe);
}

struct att_stream;

void att_write_compute_register(struct att_stream *stream, unsigned pipe, unsigned number, uint32_t value);
void att_write_global_register(struct att_stream *stream, int64_t time, unsigned number, uint32_t value);

/* Where a wave that this pipe launches now begins. */
struct att_address att_markers_entry(const struct att_markers *markers, unsigned pipe);

struct att_address att_markers_locate(const struct att_markers *markers, uint64_t address);

/* A second chance for an address that was seen before its code object was announced. */
void att_markers_relocate(const struct att_markers *markers, struct att_address *address);
