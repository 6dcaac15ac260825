#include "threadtrace/stream.h"

#include <string.h>

enum { PROGRAM_LOW = 0xc, PROGRAM_HIGH = 0xd, USER_DATA_2 = 0xc342, USER_DATA_3 = 0xc343 };

/* A note starts with a word of 8 bits of subject, 4 of detail and 20 of data. */
enum subject { NOTE_CODE_OBJECT = 4, NOTE_CLOCK, NOTE_AGENT, NOTE_SHORT_CLOCK };
enum code_field {
    CODE_COMMIT,
    SIZE_LOW,
    ADDRESS_LOW,
    ADDRESS_HIGH,
    SIZE_HIGH,
    ID_LOW,
    ID_HIGH,
    CODE_FIELD_COUNT
};
enum agent_fact { REAL_KILOHERTZ, COUNTER_PERIOD };

enum {
    MAX_CODE_OBJECTS = 1 << 14, /* keeps insertion cheap in a damaged trace */
    MAX_CLOCK_WORDS = 16,
    MAX_CLOCK_NOTE_TICKS = 1 << 28 /* other software also writes these registers */
};

static uint64_t join(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* How many code objects start at or below the address. */
static size_t code_rank(const struct att_markers *markers, uint64_t address)
{
    size_t low = 0, high = markers->code.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (markers->code.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct att_loaded_code *code_find(const struct att_markers *markers, uint64_t address)
{
    const size_t rank = code_rank(markers, address);
    const struct att_loaded_code *code = rank ? &markers->code.items[rank - 1] : NULL;
    return code && address - code->address < code->size ? code : NULL;
}

struct att_address att_markers_locate(const struct att_markers *markers, uint64_t address)
{
    const struct att_loaded_code *code = code_find(markers, address);
    return code ? (struct att_address){code->id, address - code->address} : (struct att_address){0, address};
}

void att_markers_relocate(const struct att_markers *markers, struct att_address *address)
{
    const struct att_loaded_code *code = address->code_object ? NULL : code_find(markers, address->offset);
    if (code && code->from_start)
        *address = (struct att_address){code->id, address->offset - code->address};
}

struct att_address att_markers_entry(const struct att_markers *markers, unsigned pipe)
{
    return att_markers_locate(markers, att_bits(markers->entry_registers[pipe], 0, 40) << 8);
}

static void code_unload(struct att_markers *markers, uint64_t id)
{
    array_for_each(code, &markers->code) {
        if (code->id == id) {
            const struct att_loaded_code *end = markers->code.items + --markers->code.count;
            memmove(code, code + 1, (size_t)(end - code) * sizeof *code);
            return;
        }
    }
}

static void code_commit(struct att_stream *stream, uint32_t word)
{
    struct att_markers *markers = &stream->markers;
    const uint32_t *fields = markers->code_fields;
    const struct att_loaded_code code = {.id = word >> 2 ? word >> 2 : join(fields[ID_HIGH], fields[ID_LOW]),
                                         .address = join(fields[ADDRESS_HIGH], fields[ADDRESS_LOW]),
                                         .size = join(fields[SIZE_HIGH], fields[SIZE_LOW]),
                                         .from_start = word & 2};
    code_unload(markers, code.id);
    if (word & 1 || !code.id || !code.size)
        return;
    if (markers->code.count == MAX_CODE_OBJECTS) {
        stream->summary.invalid_tokens++;
        return;
    }
    const size_t rank = code_rank(markers, code.address);
    if (!array_push(&markers->code)) {
        stream->out_of_memory = true;
        return;
    }
    struct att_loaded_code *place = &markers->code.items[rank];
    memmove(place + 1, place, (markers->code.count - 1 - rank) * sizeof code);
    *place = code;
}

/* ROCm opens its notes with "\0ROC", but that can precede the trace, so it is not required. */
static void read_note(struct att_stream *stream, uint32_t word)
{
    struct att_markers *markers = &stream->markers;
    if (markers->awaited_field) {
        const unsigned field = markers->awaited_field - 1;
        markers->awaited_field = 0;
        markers->code_fields[field] = word;
        if (field == CODE_COMMIT)
            code_commit(stream, word);
        return;
    }
    const unsigned subject = att_bits(word, 0, 8), detail = att_bits(word, 8, 4), data = word >> 12;
    if (subject == NOTE_CODE_OBJECT && detail < CODE_FIELD_COUNT && !data)
        markers->awaited_field = detail + 1;
    else if (subject == NOTE_AGENT && detail == REAL_KILOHERTZ)
        markers->real_frequency = data * UINT64_C(1000);
    else if (subject == NOTE_AGENT && detail == COUNTER_PERIOD)
        markers->counter_period = data;
}

static void clock_note_begin(struct att_markers *markers, uint32_t word)
{
    const unsigned subject = att_bits(word, 0, 12), stated_words = word >> 12;
    if ((subject != NOTE_CLOCK && subject != NOTE_SHORT_CLOCK) || stated_words > MAX_CLOCK_WORDS)
        return;
    markers->clock_is_short = subject == NOTE_SHORT_CLOCK;
    markers->clock_words_due = stated_words ? stated_words : markers->clock_is_short ? 1 : 3;
    markers->clock_words_seen = 0;
}

/* A full note is an earlier 64-bit reading, then the low half of the present one. A short note is only that
 * half, and builds on the note before it. */
static void read_clock_note(struct att_stream *stream, int64_t time, uint32_t word)
{
    struct att_markers *markers = &stream->markers;
    if (markers->clock_words_seen == markers->clock_words_due) {
        clock_note_begin(markers, word);
        return;
    }
    const unsigned index = markers->clock_words_seen++, present_index = markers->clock_is_short ? 0 : 2;
    if (index < present_index)
        markers->clock_words[index] = word;
    if (index != present_index)
        return;
    const uint64_t earlier = markers->clock_is_short ? markers->latest_real_time
                                                     : join(markers->clock_words[1], markers->clock_words[0]);
    const uint32_t elapsed = word - (uint32_t)earlier;
    if (!earlier || (!markers->clock_is_short && elapsed > MAX_CLOCK_NOTE_TICKS))
        return;
    markers->latest_real_time = earlier + elapsed;
    const struct att_clock_pair pair = {time, markers->latest_real_time};
    att_stream_emit(stream, clock_pair, &pair);
}

void att_write_compute_register(struct att_stream *stream, unsigned pipe, unsigned number, uint32_t value)
{
    uint64_t *entry = &stream->markers.entry_registers[pipe];
    if (number == PROGRAM_LOW)
        *entry = join(*entry >> 32, value);
    else if (number == PROGRAM_HIGH)
        *entry = join(value, (uint32_t)*entry);
}

void att_write_global_register(struct att_stream *stream, int64_t time, unsigned number, uint32_t value)
{
    if (number == USER_DATA_2)
        read_note(stream, value);
    else if (number == USER_DATA_3 && stream->generation == 9) /* later GPUs have a token for the clock */
        read_clock_note(stream, time, value);
}
