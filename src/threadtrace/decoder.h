/* Decodes the thread trace (ATT) of one AMD shader engine, for gfx9, gfx11 and gfx12.
 *
 * Records go to a sink as the trace is read, so memory grows only with the waves that are live. Times are
 * cycles of that engine's shader clock. The numbers of categories and states are rocprofiler-sdk's. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdbool.h>

struct att_line;
struct att_program;

enum { ATT_SIMDS = 4, ATT_SLOTS = 32, ATT_TIME_BITS = 56 };
enum { ATT_COUNTER_CUS = 16, ATT_COUNTER_BANKS = 4, ATT_BANK_SIZE = 4 };

enum att_category {
    ATT_UNKNOWN,
    ATT_SMEM,
    ATT_SALU,
    ATT_VMEM,
    ATT_FLAT,
    ATT_LDS,
    ATT_VALU,
    ATT_BRANCH_TAKEN,
    ATT_BRANCH_NOT_TAKEN,
    ATT_IMMEDIATE, /* handled without an execution unit: waits, barriers, no-ops */
    ATT_CONTEXT,   /* time away in a trap handler, or switched out */
    ATT_MESSAGE,
    ATT_BVH
};

enum att_state { ATT_EMPTY, ATT_IDLE, ATT_EXECUTING, ATT_WAITING, ATT_STALLED, ATT_STATE_COUNT };

/* An ELF address in a code object or, in code object 0, an address in memory. All zeros is unknown. */
struct att_address {
    uint64_t code_object, offset;
};

struct att_place {
    uint8_t cu; /* after gfx9, the workgroup processor, plus 128 in the second shader array */
    uint8_t simd, slot;
};

struct att_instruction {
    int64_t time;                /* the first attempt; it issued `stall` cycles later */
    uint32_t stall, duration;    /* the duration includes the stall */
    const struct att_line *line; /* NULL if it was not matched to the program */
    uint8_t category;
    bool follows_message; /* a gfx9 message and the wait after it, taken for the two halves of a barrier */
};

struct att_span {
    int64_t cycles;
    enum att_state state;
};

/* The trace gives an address only at launch and after an indirect jump, a trap or a loss. */
struct att_waypoint {
    size_t instruction;
    struct att_address address;
};

struct att_wave {
    struct att_place place;
    unsigned context_switches;
    int64_t begin, end;
    struct att_address entry;
    ARRAY(struct att_instruction) instructions;
    ARRAY(struct att_span) timeline; /* laid end to end from `begin` */
    ARRAY(struct att_waypoint) waypoints;
};

/* A wave that is older than the trace starts at time 0, just before its end is delivered. */
struct att_occupancy {
    int64_t time;
    struct att_address entry;
    struct att_place place;
    bool starts;
};

/* Counts over one sampling period. The hardware leaves out samples that are all zero. */
struct att_counters {
    int64_t time;
    uint16_t values[ATT_BANK_SIZE];
    uint8_t cu, bank;
};

struct att_shader_data {
    int64_t time;
    uint32_t value;
    struct att_place place;
    bool immediate, privileged;
};

struct att_clock_pair {
    int64_t shader;
    uint64_t real;
};

/* Any function may be NULL. Each kind comes in its own order, and lasts only for the call. */
struct att_sink {
    void *context;
    void (*wave)(void *context, const struct att_wave *wave);
    void (*occupancy)(void *context, const struct att_occupancy *event);
    void (*counters)(void *context, const struct att_counters *sample);
    void (*shader_data)(void *context, const struct att_shader_data *data);
    void (*clock_pair)(void *context, const struct att_clock_pair *pair);
};

struct att_summary {
    uint64_t real_frequency; /* in hertz; 0 if the trace does not say */
    uint32_t counter_period; /* in cycles; likewise */
    uint64_t waves, instructions;
    uint64_t unmatched;        /* instructions whose place in the program is unknown */
    uint64_t unfinished_waves; /* on any compute unit */
    uint64_t losses;           /* times that the hardware dropped tokens */
    uint64_t invalid_tokens;
    bool cut_short;
};

/* The GPU generation that wrote the trace: 9, 11 or 12. Negative if this is no trace that can be decoded. */
int att_identify(const void *bytes, size_t size, struct error *error);

/* Fails only as att_identify does, or if memory runs out: damage is told in `summary`.
 * `program` may be NULL, and may be shared by threads. */
int att_decode(const void *bytes, size_t size, struct att_program *program, const struct att_sink *sink,
               struct att_summary *summary, struct error *error);
