/* The command processor's own packets, which reach a compute queue inside a vendor AQL packet. */
#include "simulator.h"

enum opcode {
    NOP = 0x10,
    INDIRECT_BUFFER = 0x3f,
    EVENT_WRITE = 0x46,
    ACQUIRE_MEM = 0x58,
    SET_UCONFIG_REG = 0x79,
};

enum { UCONFIG_BASE = 0xc000, PERFMON_CONTROL = 0xd808 }; /* gfx9's register numbers */

static void register_write(uint32_t number, bool fenced)
{
    /* On hardware this would count the tail of whichever kernel came before, or miss its own. */
    if (number == PERFMON_CONTROL && !fenced)
        fault("a packet that controls the counters lacks its barrier bit");
}

static void buffer_run(unsigned gpu, const uint32_t *jump, bool fenced)
{
    const uint64_t address = join_words(jump + 1) & UINT64_C(0xfffffffffffc);
    const size_t count = jump[3] & 0xfffff;
    pm4_run(gpu, memory_reach(gpu, address, 4 * count, EXECUTE, "a command buffer"), count, fenced);
}

static void command_run(unsigned gpu, const uint32_t *words, size_t length, bool fenced)
{
    switch (words[0] >> 8 & 0xff) {
    case NOP:
    case EVENT_WRITE:
    case ACQUIRE_MEM:
        break;
    case INDIRECT_BUFFER:
        buffer_run(gpu, words, fenced);
        break;
    case SET_UCONFIG_REG:
        for (size_t i = 2; i < length; i++)
            register_write(UCONFIG_BASE + (words[1] & 0xffff) + i - 2, fenced);
        break;
    default:
        fault("unknown PM4 command %#x", words[0]);
    }
}

void pm4_run(unsigned gpu, const uint32_t *words, size_t count, bool fenced)
{
    for (size_t at = 0, length; at < count; at += length) {
        length = (words[at] >> 16 & 0x3fff) + 2;
        if (words[at] >> 30 != 3 || at + length > count)
            fault("malformed PM4 command %#x", words[at]);
        command_run(gpu, words + at, length, fenced);
    }
}
