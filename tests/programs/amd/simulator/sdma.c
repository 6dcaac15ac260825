/* The copy engine. Its queue's indices count bytes. */
#include "simulator.h"

#include <string.h>

enum opcode {
    NOP = 0,
    COPY = 1,
    FENCE = 5,
    TRAP = 6,
    POLL = 8,
    ATOMIC_ADD = 10,
    FILL = 11,
    TIMESTAMP = 13,
    CACHE_CONTROL = 17,
};

enum { COPY_LINEAR = 0, COPY_RECTANGLE = 4 };

static void *target(unsigned gpu, const uint32_t *address, uint64_t size)
{
    return memory_reach(gpu, join_words(address), size, WRITE, "a copy engine's target");
}

static void bytes_copy(unsigned gpu, uint64_t to, uint64_t from, uint64_t size)
{
    memmove(memory_reach(gpu, to, size, WRITE, "a copy's destination"),
            memory_reach(gpu, from, size, READ, "a copy's source"), size);
}

/* `side` is five words: an address, x and y, z and the row pitch, and the slice pitch. Counts elements. */
static uint64_t row_offset(const uint32_t *side, uint64_t y, uint64_t z)
{
    return (side[2] & 0x3fff) + (y + (side[2] >> 16 & 0x3fff)) * ((side[3] >> 13) + 1) +
           (z + (side[3] & 0x7ff)) * ((side[4] & 0xfffffff) + 1);
}

static void rectangle_copy(unsigned gpu, const uint32_t *words)
{
    const uint32_t *from = words + 1, *to = words + 6;
    const uint64_t element = 1 << (words[0] >> 29), width = (words[11] & 0x3fff) + 1;
    for (uint64_t z = 0; z <= (words[12] & 0x7ff); z++)
        for (uint64_t y = 0; y <= (words[11] >> 16 & 0x3fff); y++)
            bytes_copy(gpu, join_words(to) + element * row_offset(to, y, z),
                       join_words(from) + element * row_offset(from, y, z), element * width);
}

static size_t copy_run(unsigned gpu, const uint32_t *words)
{
    const unsigned kind = words[0] >> 8 & 0xff;
    if (kind == COPY_RECTANGLE) {
        rectangle_copy(gpu, words);
        return 13;
    }
    if (kind != COPY_LINEAR)
        fault("unknown kind of SDMA copy %u", kind);
    bytes_copy(gpu, join_words(words + 5), join_words(words + 3), (words[1] & 0x3fffffff) + 1);
    return 7;
}

static void fill_run(unsigned gpu, const uint32_t *words)
{
    const size_t count = (words[4] & 0x3fffff) / 4 + 1;
    uint32_t *values = target(gpu, words + 1, count * 4);
    for (size_t i = 0; i < count; i++)
        values[i] = words[3];
}

static bool poll_is_met(unsigned gpu, const uint32_t *words)
{
    if (!(words[0] >> 31)) /* polls a register */
        return true;
    const uint32_t *value = memory_reach(gpu, join_words(words + 1), 4, READ, "a polled word");
    return (load_acquire(value) & words[4]) == words[3];
}

/* The packet's length in words, or 0 if it has to wait. */
static size_t packet_run(unsigned gpu, const uint32_t *words)
{
    switch (words[0] & 0xff) {
    case NOP:
        return 1 + (words[0] >> 16 & 0x3fff);
    case COPY:
        return copy_run(gpu, words);
    case FENCE:
        store_release((uint32_t *)target(gpu, words + 1, 4), words[3]);
        return 4;
    case TRAP:
        event_set(words[1] & 0xfffffff);
        return 2;
    case POLL:
        return poll_is_met(gpu, words) ? 6 : 0;
    case ATOMIC_ADD:
        __atomic_fetch_add((uint64_t *)target(gpu, words + 1, 8), join_words(words + 3), __ATOMIC_SEQ_CST);
        return 8;
    case FILL:
        fill_run(gpu, words);
        return 5;
    case TIMESTAMP:
        store_release((uint64_t *)target(gpu, words + 1, 8), gpu_clock(gpu));
        return 3;
    case CACHE_CONTROL:
        return 5;
    default:
        fault("unknown SDMA packet %#x", words[0]);
    }
}

bool sdma_step(struct queue *queue)
{
    const uint64_t offset = *queue->read_index;
    const size_t length = packet_run(queue->gpu, (uint32_t *)(queue->ring + offset % queue->ring_size));
    store_release(queue->read_index, offset + 4 * length);
    return length;
}
