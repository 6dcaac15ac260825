/* The registers that each wave of a kernel is given, from its descriptor. LLVM's AMDGPU guide has the fields.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct kernel_descriptor {
    uint32_t segment_sizes[3], reserved0;
    int64_t entry_offset;
    uint32_t reserved1[5];
    uint32_t resources3, resources1, resources2;
    uint16_t properties, reserved2[3];
};

_Static_assert(sizeof(struct kernel_descriptor) == 64, "a kernel descriptor");

struct kernel_registers {
    uint32_t scalar, vector, accumulation;
};

/* `version` is a gfx_target_version, such as 90010 for gfx90a. */
static inline struct kernel_registers kernel_registers(const struct kernel_descriptor *descriptor,
                                                       uint32_t version)
{
    enum { GFX908 = 90008, GFX90A = 90010, GFX940 = 90400, GFX10 = 100000, WAVES_OF_32 = 1 << 10 };
    const uint32_t vector_blocks = (descriptor->resources1 & 63) + 1;
    if (version >= GFX10) /* every wave has all the scalar registers */
        return (struct kernel_registers){128, vector_blocks * (descriptor->properties & WAVES_OF_32 ? 8 : 4)};
    const uint32_t scalar = ((descriptor->resources1 >> 6 & 15) / 2 + 1) * 16;
    if (version == GFX90A || version >= GFX940) { /* one file holds both kinds */
        const uint32_t vector = ((descriptor->resources3 & 63) + 1) * 4;
        return (struct kernel_registers){scalar, vector, vector_blocks * 8 - vector};
    }
    return (struct kernel_registers){scalar, vector_blocks * 4, version == GFX908 ? vector_blocks * 4 : 0};
}
