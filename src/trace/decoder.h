/* Steps through the records of one chunk. format.h describes the encoding. */
#pragma once

#include "trace/log_file.h"

struct decoder {
    const uint8_t *cursor, *end;
    bool failed; /* the rest of the chunk is not records */
    const char *blob;
    size_t blob_size;
    struct record_history records; /* the latest of each kind, the current one among them */
};

static inline struct decoder decoder_start(const struct log_file *file)
{
    return (struct decoder){.cursor = file->records, .end = file->records + file->used};
}

static ALWAYS_INLINE uint64_t varint_take(const uint8_t **cursor)
{
    uint64_t value = *(*cursor)++;
    if (value < 0x80)
        return value;
    value &= 0x7f;
    for (unsigned shift = 7; shift < 7 * MAX_VARINT_SIZE; shift += 7) {
        const uint64_t byte = *(*cursor)++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* The kind of the next record, which is then in `records`; 0 at the end. Unknown kinds are passed on. */
static ALWAYS_INLINE unsigned decoder_next(struct decoder *decoder)
{
    static const struct {
        uint16_t offset, field_count;
    } layouts[RECORD_HAS_BLOB] = {
#define KIND(number, CONSTANT, name) \
    [number] = {offsetof(struct record_history, name), sizeof(struct name##_record) / sizeof(uint64_t)},
        TRACE_KINDS(KIND)
#undef KIND
    };
    const uint8_t *cursor = decoder->cursor;
    if (cursor == decoder->end)
        return 0;

    const unsigned tag = *cursor++, kind = tag & ~RECORD_HAS_BLOB;
    uint64_t *fields = (uint64_t *)((char *)&decoder->records + layouts[kind].offset);
    for_each_bit(field, varint_take(&cursor)) {
        const uint64_t zigzag = varint_take(&cursor);
        if (likely(field < layouts[kind].field_count))
            fields[field] += zigzag >> 1 ^ -(zigzag & 1);
    }
    decoder->blob_size = tag & RECORD_HAS_BLOB ? varint_take(&cursor) : 0;
    if (unlikely(!kind || cursor > decoder->end || decoder->blob_size > (size_t)(decoder->end - cursor))) {
        decoder->failed = true;
        return 0;
    }
    decoder->blob = (const char *)cursor;
    decoder->cursor = cursor + decoder->blob_size;
    return kind;
}

/* A kind that has had no record holds the time `unset`. */
static inline uint64_t record_history_last_time(const struct record_history *latest, uint64_t unset)
{
    const uint64_t times[] = {
        latest->call.start + latest->call.duration,
        latest->kernel.start + latest->kernel.duration,
        latest->copy.start + latest->copy.duration,
        latest->allocation.start + latest->allocation.duration,
        latest->range_open.start,
        latest->range_close.end,
    };
    uint64_t last = 0;
    for (size_t i = 0; i < COUNT_OF(times); i++)
        last = times[i] > last && times[i] != unset ? times[i] : last;
    return last;
}
