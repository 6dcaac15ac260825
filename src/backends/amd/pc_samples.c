#include "backends/amd/pc_samples.h"

#define TYPE(name) ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_##name

enum { GFX950 = 90500 };

/* The arbiter's pipelines, in the order of their bits. */
enum { MISC, EXPORT, FLAT, LDS, TEXTURE, SCALAR, MATRIX, VECTOR };

static uint32_t bits(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((1U << count) - 1);
}

static rocprofiler_pc_sampling_hw_id_v0_t place_read(const struct raw_sample *raw)
{
    const uint32_t place = raw->place; /* the register HW_ID */
    return (rocprofiler_pc_sampling_hw_id_v0_t){.chiplet = bits(raw->wave_and_chiplet, 8, 6),
                                                .wave_id = bits(place, 0, 4),
                                                .simd_id = bits(place, 4, 2),
                                                .pipe_id = bits(place, 6, 2),
                                                .cu_or_wgp_id = bits(place, 8, 4),
                                                .shader_array_id = bits(place, 12, 1),
                                                .shader_engine_id = bits(place, 13, 3),
                                                .workgroup_id = bits(place, 16, 4),
                                                .vm_id = bits(place, 20, 4),
                                                .queue_id = bits(place, 24, 3),
                                                .microengine_id = bits(place, 30, 2)};
}

static rocprofiler_pc_sampling_snapshot_v0_t snapshot_read(uint32_t word)
{
    const uint32_t issued = bits(word, 10, 8), stalled = bits(word, 18, 8);
#define PIPELINE(name, bit) \
    .arb_state_issue_##name = bits(issued, bit, 1), .arb_state_stall_##name = bits(stalled, bit, 1)
    return (rocprofiler_pc_sampling_snapshot_v0_t){
        .reason_not_issued = bits(word, 7, 3) + 1, /* ours start with NONE */
        .dual_issue_valu = bits(word, 2, 1),
        PIPELINE(misc, MISC),
        PIPELINE(exp, EXPORT),
        PIPELINE(flat, FLAT),
        PIPELINE(lds, LDS),
        PIPELINE(vmem_tex, TEXTURE),
        PIPELINE(scalar, SCALAR),
        PIPELINE(matrix, MATRIX),
        PIPELINE(valu, VECTOR),
    };
}

bool raw_sample_read(const struct raw_sample *raw, bool is_stochastic, uint32_t version,
                     rocprofiler_pc_sampling_record_stochastic_v0_t *record)
{
    static const uint8_t types[16] = {
        TYPE(VALU),         TYPE(MATRIX), TYPE(SCALAR),  TYPE(TEX),     TYPE(LDS),
        TYPE(FLAT),         TYPE(EXPORT), TYPE(MESSAGE), TYPE(BARRIER), TYPE(BRANCH_NOT_TAKEN),
        TYPE(BRANCH_TAKEN), TYPE(JUMP),   TYPE(OTHER),   TYPE(NO_INST)};
    *record =
        (rocprofiler_pc_sampling_record_stochastic_v0_t){.wave_in_group = bits(raw->wave_and_chiplet, 0, 6),
                                                         .hw_id = place_read(raw),
                                                         .pc.code_object_offset = raw->address,
                                                         .exec_mask = raw->exec_mask,
                                                         .workgroup_id = raw->workgroup,
                                                         .timestamp = raw->time};
    if (!is_stochastic)
        return true;
    const uint32_t word = raw->snapshot[0];
    record->wave_issued = bits(word, 1, 1);
    record->inst_type = types[bits(word, 3, 4)];
    record->snapshot = snapshot_read(word);
    record->wave_count = bits(raw->snapshot[1], 0, 6);
    if (version >= GFX950 && bits(raw->snapshot[1], 31, 1)) /* in the second half of a double instruction */
        record->pc.code_object_offset -= 8;
    const bool is_valid = bits(word, 0, 1), has_error = bits(word, 26, 1);
    return is_valid && !has_error;
}
