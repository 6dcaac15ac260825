/* The tables of gfx11 and gfx12: how tokens are framed, and what each operation number means. */
#pragma once

#include <stdint.h>

enum rdna_token {
    RDNA_INVALID,
    RDNA_IGNORED, /* only moves the time */
    RDNA_OPERATION,
    RDNA_VALU,
    RDNA_IMMEDIATE,
    RDNA_IMMEDIATES,
    RDNA_READY,
    RDNA_NEW_ADDRESS,
    RDNA_WAVE_START,
    RDNA_WAVE_END,
    RDNA_SHADER_DATA,
    RDNA_SHORT_SHADER_DATA,
    RDNA_REGISTER,
    RDNA_MISC,
    RDNA_TIMESTAMP
};

/* The token comes (token >> delta_shift & delta_mask) + delta_bias cycles after the one before it. */
struct rdna_framing {
    uint8_t type, nibbles, delta_shift, delta_bias;
    uint32_t delta_mask;
};

enum { RDNA_OPERATION_JUMP = 5, RDNA_OPERATION_TRAP = 6, RDNA_OPERATION_RETURN = 117 };

/* An operation with no category is no instruction of the traced SIMD. */
struct rdna_operation {
    uint8_t category;
    uint16_t cycles; /* for 32 lanes */
};

struct rdna_format {
    struct rdna_framing framings[256]; /* by the token's first 8 bits */
    struct rdna_operation operations[256];
};

/* `header` is the trace's first token, which tells how fast the GPU is at double precision. */
void rdna_format_build(struct rdna_format *format, int generation, uint64_t header);
