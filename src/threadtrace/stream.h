/* What the token readers of all generations share: the state of one trace while it is read. */
#pragma once

#include "threadtrace/markers.h"
#include "threadtrace/wave.h"

enum { ATT_HEADER_SIZE = 8, ATT_OCCUPANCY_BATCH = 4096 };

#define ATT_TIME_LIMIT (INT64_C(1) << (ATT_TIME_BITS - 1))

static inline uint64_t att_bits(uint64_t token, unsigned lowest, unsigned count)
{
    return token >> lowest & ((UINT64_C(1) << count) - 1);
}

struct att_resident {
    struct att_address entry;
    bool present, ever_present;
};

struct att_stream {
    const uint8_t *bytes;
    size_t size;
    int generation;
    struct att_program *program;
    const struct att_sink *sink;
    struct att_summary summary;
    bool out_of_memory;

    struct att_markers markers;
    struct att_slot slots[ATT_SIMDS * ATT_SLOTS];            /* of the traced compute unit */
    uint32_t live_slots[ATT_SIMDS];                          /* a bit for each that holds a wave */
    struct att_resident residents[32][ATT_SIMDS][ATT_SLOTS]; /* of every compute unit */

    /* Held back for a while, because the code objects of the first waves may be announced after them. */
    struct att_occupancy occupancy[ATT_OCCUPANCY_BATCH];
    size_t occupancy_count;
};

void att_read_gfx9(struct att_stream *stream);
void att_read_rdna(struct att_stream *stream);

void att_stream_occupy(struct att_stream *stream, struct att_place place, int64_t time,
                       struct att_address entry);
void att_stream_vacate(struct att_stream *stream, struct att_place place, int64_t time);

/* The same for a context switch, which keeps the wave's entry and tolerates repetition. */
void att_stream_switch(struct att_stream *stream, struct att_place place, int64_t time, bool switched_in);

/* Starts a traced wave, after delivering any that the slot still holds. */
void att_stream_begin_wave(struct att_stream *stream, struct att_place place, int64_t time,
                           struct att_address entry);

/* Matches the slot's wave to the program, hands it to the sink and empties the slot. */
void att_stream_deliver_wave(struct att_stream *stream, struct att_slot *slot);

/* After dropped tokens, no live wave's place in the program is known. */
void att_stream_lose_tokens(struct att_stream *stream);

static inline struct att_slot *att_stream_slot(struct att_stream *stream, unsigned simd, unsigned slot)
{
    return &stream->slots[simd * ATT_SLOTS + slot];
}

/* Whether the slot holds a wave, with room for whatever one token can add to it. */
static inline bool att_stream_prepare(struct att_stream *stream, struct att_slot *slot)
{
    if (unlikely(slot->presence == ATT_ABSENT))
        return false;
    if (likely(att_slot_has_room(slot)) || att_slot_grow(slot))
        return true;
    stream->out_of_memory = true;
    return false;
}

#define att_stream_emit(stream, kind, record) \
    ((stream)->sink->kind ? (stream)->sink->kind((stream)->sink->context, (record)) : (void)0)

/* Calls `visit` on each slot that holds a wave. */
void att_stream_visit(struct att_stream *stream,
                      void (*visit)(struct att_stream *stream, struct att_slot *slot));
