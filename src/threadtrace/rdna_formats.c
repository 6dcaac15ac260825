#include "threadtrace/rdna_formats.h"

#include "threadtrace/stream.h"

#include <string.h>

enum generations { GFX11 = 1, GFX12, BOTH };

/* A token's type is a prefix code, written here as it lies in a word: the last digit is the first bit. */
static const struct token_rule {
    const char *prefix;
    enum generations generations;
    uint8_t type, bits, delta_shift, delta_bits, delta_bias;
} token_rules[] = {
    {"010", GFX11, RDNA_OPERATION, 20, 4, 3},
    {"010", GFX12, RDNA_OPERATION, 20, 3, 3},
    {"011", BOTH, RDNA_VALU, 12, 3, 3},
    {"1101", BOTH, RDNA_IMMEDIATE, 12, 4, 3},
    {"00100", BOTH, RDNA_IMMEDIATES, 24, 5, 3},
    {"10100", BOTH, RDNA_READY, 24, 5, 3},
    {"0100001", GFX11, RDNA_NEW_ADDRESS, 64, 8, 3},
    {"0100001", GFX12, RDNA_NEW_ADDRESS, 72, 8, 3},
    {"01100", BOTH, RDNA_WAVE_START, 32, 5, 2},
    {"11100", GFX11, RDNA_WAVE_START, 48, 5, 2}, /* with the workgroup */
    {"11100", GFX12, RDNA_WAVE_START, 40, 5, 2},
    {"10101", BOTH, RDNA_WAVE_END, 20, 5, 3},
    {"00110", GFX11, RDNA_SHADER_DATA, 52, 5, 3},
    {"0000110", GFX12, RDNA_SHADER_DATA, 56, 7, 3},
    {"10110", GFX11, RDNA_SHORT_SHADER_DATA, 28, 5, 3},
    {"1000110", GFX12, RDNA_SHORT_SHADER_DATA, 32, 7, 3},
    {"1001", BOTH, RDNA_REGISTER, 64, 4, 3},
    {"1010001", BOTH, RDNA_MISC, 24, 7, 9},
    {"0000001", GFX11, RDNA_TIMESTAMP, 48},
    {"0000001", GFX12, RDNA_TIMESTAMP, 64},
    {"0000", BOTH, RDNA_IGNORED, 4},            /* padding */
    {"1000", BOTH, RDNA_IGNORED, 8, 4, 4, 4},   /* a short pause */
    {"0010001", BOTH, RDNA_IGNORED, 64},        /* the header */
    {"1110", BOTH, RDNA_IGNORED, 8, 4, 2},      /* an ALU starts work */
    {"1111", BOTH, RDNA_IGNORED, 8, 4, 2},      /* a memory unit starts work */
    {"00101", GFX11, RDNA_IGNORED, 20, 5, 3},   /* a wave's resources are allocated */
    {"00101", GFX12, RDNA_IGNORED, 24, 5, 3},   /* likewise */
    {"0110001", BOTH, RDNA_IGNORED, 48, 7, 2},  /* utilisation */
    {"01100001", BOTH, RDNA_IGNORED, 24, 8, 3}, /* a pipeline event */
    {"11100001", BOTH, RDNA_IGNORED, 32, 8, 3}, /* likewise */
    {"1110001", BOTH, RDNA_IGNORED, 64, 7, 3},  /* a dispatch's initial registers */
    {"1100110", GFX12, RDNA_IGNORED, 24, 7, 3}, /* the active lanes of one instruction */
    {"010110", GFX12, RDNA_IGNORED, 48, 6, 3},  /* the active lanes of three */
};

/* Operations `first` to `last` take `cycles`, and each one `step` more than the one before it. */
static const struct operation_rule {
    uint8_t first, last;
    enum generations generations;
    uint8_t category, cycles, step;
} operation_rules[] = {
    {0, 0, BOTH, ATT_SALU, 1},           {1, 2, BOTH, ATT_SMEM, 1},
    {3, 3, BOTH, ATT_BRANCH_TAKEN, 1},   {4, 4, BOTH, ATT_BRANCH_NOT_TAKEN, 1},
    {5, 5, BOTH, ATT_SALU, 1},           {7, 7, BOTH, ATT_SALU, 1},
    {8, 8, BOTH, ATT_CONTEXT, 1}, /* a fatal halt */
    {9, 9, BOTH, ATT_MESSAGE, 1},        {10, 10, GFX12, ATT_VALU, 1},
    {11, 11, BOTH, ATT_VALU, 4}, /* transcendental */
    {12, 13, BOTH, ATT_VALU, 1, 1},      {14, 14, BOTH, ATT_VALU, 4},
    {15, 15, GFX12, ATT_VALU, 16},       {16, 17, GFX11, ATT_VALU, 1},
    {18, 18, BOTH, ATT_VALU, 1},                                         /* interpolation */
    {19, 19, BOTH, ATT_IMMEDIATE, 1},                                    /* a barrier */
    {28, 32, BOTH, ATT_FLAT, 2, 1},      {33, 34, BOTH, ATT_VMEM, 1, 1}, /* global loads */
    {35, 40, BOTH, ATT_VMEM, 1, 1},                                      /* global stores */
    {41, 41, BOTH, ATT_LDS, 1},          {42, 46, BOTH, ATT_LDS, 1, 1},
    {47, 48, BOTH, ATT_VMEM, 1, 1}, /* buffer loads */
    {49, 54, BOTH, ATT_VMEM, 1, 1}, /* buffer stores */
    {55, 66, BOTH, ATT_VMEM, 1, 1}, /* image samples */
    {68, 71, BOTH, ATT_VMEM, 1, 1}, /* image loads */
    {72, 78, BOTH, ATT_VMEM, 2, 1}, /* image stores */
    {103, 104, BOTH, ATT_BVH, 8, 1},     {105, 106, BOTH, ATT_BVH, 11, 1},
    {110, 111, BOTH, ATT_LDS, 1},                                       /* direct and parameter loads */
    {112, 113, GFX11, ATT_SALU, 1},      {114, 114, BOTH, ATT_SALU, 1}, /* this and the next two write EXEC */
    {115, 116, BOTH, ATT_VALU, 1, 1},    {118, 118, GFX11, ATT_LDS, 6}, /* the ray-tracing stack */
    {118, 118, GFX12, ATT_BVH, 6},       {121, 121, GFX12, ATT_BVH, 10},
    {122, 122, GFX12, ATT_MESSAGE, 1},                                      /* signals a barrier */
    {135, 137, GFX12, ATT_SALU, 1},      {138, 138, GFX12, ATT_MESSAGE, 1}, /* joins a barrier */
    {140, 141, GFX12, ATT_VALU, 8, 8},                                      /* matrices */
    {142, 143, GFX12, ATT_VALU, 32, 32},                                    /* likewise */
    {150, 151, GFX12, ATT_SMEM, 1},                                         /* prefetches */
    {152, 152, GFX12, ATT_SALU, 3},      {153, 153, GFX12, ATT_VALU, 1},
    {155, 156, GFX12, ATT_SALU, 2, 3},   {222, 255, GFX12, ATT_VMEM, 1, 1}, /* block stores */
};

static void framings_build(struct rdna_framing *framings, enum generations generation)
{
    for (unsigned byte = 0; byte < 256; byte++)
        framings[byte] = (struct rdna_framing){RDNA_INVALID, .nibbles = 2};
    for (const struct token_rule *rule = token_rules; rule < token_rules + COUNT_OF(token_rules); rule++) {
        if (!(rule->generations & generation))
            continue;
        for (unsigned long byte = strtoul(rule->prefix, NULL, 2); byte < 256;
             byte += 1u << strlen(rule->prefix))
            framings[byte] = (struct rdna_framing){rule->type, rule->bits / 4, rule->delta_shift,
                                                   rule->delta_bias, (1u << rule->delta_bits) - 1};
    }
}

static void operations_build(struct rdna_operation *operations, enum generations generation, uint64_t header)
{
    memset(operations, 0, 256 * sizeof *operations);
    for (size_t i = 0; i < COUNT_OF(operation_rules); i++) {
        const struct operation_rule *rule = &operation_rules[i];
        for (unsigned number = rule->first; rule->generations & generation && number <= rule->last; number++)
            operations[number] =
                (struct rdna_operation){rule->category, rule->cycles + rule->step * (number - rule->first)};
    }
    const unsigned rate = att_bits(header, 28, 3);
    const struct rdna_operation doubles = {ATT_VALU, rate ? 1 << (rate - 1) : 1};
    if (generation == GFX11) {
        operations[10] = operations[15] = doubles;
    } else {
        operations[146] = operations[147] = doubles;
        operations[147].cycles <<= att_bits(header, 33, 3);
    }
}

void rdna_format_build(struct rdna_format *format, int generation, uint64_t header)
{
    framings_build(format->framings, generation == 11 ? GFX11 : GFX12);
    operations_build(format->operations, generation == 11 ? GFX11 : GFX12, header);
}
