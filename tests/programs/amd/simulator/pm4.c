/* The command processor's own packets, which reach a compute queue inside a vendor AQL packet. */
#include "simulator.h"

#include <string.h>
#include <sys/param.h>

enum opcode {
    NOP = 0x10,
    ATOMIC_SWAP = 0x1e,
    ON_SOME_XCCS = 0x23,
    WRITE_DATA = 0x37,
    WAIT_UNTIL = 0x3c,
    INDIRECT_BUFFER = 0x3f,
    COPY_DATA = 0x40,
    EVENT_WRITE = 0x46,
    DMA_DATA = 0x50,
    ACQUIRE_MEM = 0x58,
    PRIME_TRANSLATION = 0x5d,
    SET_SH_REG = 0x76,
    SET_UCONFIG_REG = 0x79,
};

enum { SH_BASE = 0x2c00, UCONFIG_BASE = 0xc000 };

/* Where COPY_DATA and WRITE_DATA take from and put. The other values mean memory. */
enum { REGISTER = 0, COUNTER_REGISTER = 4, IMMEDIATE = 5, SWAPPED_OUT = 6, CLOCK = 9 };

static void *memory_at(const struct processor *processor, const uint32_t *address, size_t size,
                       enum access access)
{
    return memory_reach(processor->queue->gpu, join_words(address), size, access, "a command's operand");
}

static uint64_t source_read(const struct processor *processor, unsigned kind, const uint32_t *place,
                            size_t size)
{
    uint64_t value = 0;
    if (kind == REGISTER || kind == COUNTER_REGISTER)
        value = register_read(processor, place[0]) |
                (size > 4 ? (uint64_t)register_read(processor, place[0] + 1) << 32 : 0);
    else if (kind == IMMEDIATE)
        value = join_words(place);
    else if (kind == SWAPPED_OUT)
        value = processor->swapped_out;
    else if (kind == CLOCK)
        value = gpu_clock(processor->queue->gpu);
    else
        memcpy(&value, memory_at(processor, place, size, READ), size);
    return value;
}

static void target_write(struct processor *processor, unsigned kind, const uint32_t *place, const void *value,
                         size_t size)
{
    if (kind == REGISTER || kind == COUNTER_REGISTER)
        register_write(processor, place[0], *(const uint32_t *)value);
    else
        memcpy(memory_at(processor, place, size, WRITE), value, size);
}

static void data_copy(struct processor *processor, const uint32_t *words)
{
    const size_t size = words[1] >> 16 & 1 ? 8 : 4;
    const uint64_t value = source_read(processor, words[1] & 15, words + 2, size);
    target_write(processor, words[1] >> 8 & 15, words + 4, &value, size);
}

static void registers_set(struct processor *processor, uint32_t base, const uint32_t *words, size_t length)
{
    for (size_t i = 2; i < length; i++)
        register_write(processor, base + (words[1] & 0xffff) + i - 2, words[i]);
}

static void commands_run(struct processor *processor, const uint32_t *words, size_t count);

static void buffer_run(struct processor *processor, const uint32_t *jump)
{
    const uint64_t address = join_words(jump + 1) & UINT64_C(0xfffffffffffc);
    const size_t count = jump[3] & 0xfffff;
    commands_run(processor,
                 memory_reach(processor->queue->gpu, address, 4 * count, EXECUTE, "a command buffer"), count);
}

/* Gives how many of the `later` words after the command it has run too. */
static size_t command_run(struct processor *processor, const uint32_t *words, size_t length, size_t later)
{
    switch (words[0] >> 8 & 0xff) {
    case NOP:
    case EVENT_WRITE:
    case ACQUIRE_MEM:
    case PRIME_TRANSLATION:
    case WAIT_UNTIL: /* all that could be waited for has happened already */
        break;
    case INDIRECT_BUFFER:
        buffer_run(processor, words);
        break;
    case ON_SOME_XCCS:
        processor->xcc = __builtin_ctz(words[1] >> 24 | 0x100) % 8;
        later = MIN(later, words[1] & 0x3fff); /* ROCr 6.3 can name more than its buffer has */
        commands_run(processor, words + length, later);
        processor->xcc = 0;
        return later;
    case SET_SH_REG:
        registers_set(processor, SH_BASE, words, length);
        break;
    case SET_UCONFIG_REG:
        registers_set(processor, UCONFIG_BASE, words, length);
        break;
    case COPY_DATA:
        data_copy(processor, words);
        break;
    case WRITE_DATA:
        target_write(processor, words[1] >> 8 & 15, words + 2, words + 4, 4 * (length - 4));
        break;
    case ATOMIC_SWAP:
        processor->swapped_out = __atomic_exchange_n((uint64_t *)memory_at(processor, words + 2, 8, WRITE),
                                                     join_words(words + 4), __ATOMIC_SEQ_CST);
        break;
    case DMA_DATA:
        memcpy(memory_at(processor, words + 4, words[6] & 0x3ffffff, WRITE),
               memory_at(processor, words + 2, words[6] & 0x3ffffff, READ), words[6] & 0x3ffffff);
        break;
    default:
        fault("unknown PM4 command %#x", words[0]);
    }
    return 0;
}

static void commands_run(struct processor *processor, const uint32_t *words, size_t count)
{
    for (size_t at = 0, length; at < count; at += length) {
        length = (words[at] >> 16 & 0x3fff) + 2;
        if (words[at] >> 30 != 3 || at + length > count)
            fault("malformed PM4 command %#x", words[at]);
        length += command_run(processor, words + at, length, count - at - length);
    }
}

void pm4_run(struct queue *queue, const uint32_t *words, size_t count, bool fenced)
{
    pthread_mutex_lock(&hardware_lock);
    commands_run(&(struct processor){queue, fenced}, words, count);
    pthread_mutex_unlock(&hardware_lock);
}
