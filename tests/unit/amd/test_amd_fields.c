/* Bit fields that the simulated GPUs never set. */
#include "unit.h"

#include "backends/amd/kernel_registers.h"
#include "backends/amd/pc_samples.h"

enum { GFX908 = 90008, GFX942 = 90402, GFX950 = 90500, GFX1100 = 110000, VALID = 1, ISSUED = 2 };

static void a_stalled_wave(void **state)
{
    const uint32_t waitcnt = 2 << 7, scalar_issued = 1 << 15, matrix_stalled = 1 << 24;
    const struct raw_sample raw = {.address = 0x1000,
                                   .wave_and_chiplet = 5 << 8 | 3,
                                   .place = 1U << 30 | 6 << 13 | 9 << 8 | 2 << 4 | 7,
                                   .snapshot = {VALID | waitcnt | scalar_issued | matrix_stalled, 17}};
    rocprofiler_pc_sampling_record_stochastic_v0_t record;
    assert_true(raw_sample_read(&raw, true, GFX942, &record));
    assert_false(record.wave_issued);
    assert_int_equal(record.snapshot.reason_not_issued,
                     ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_WAITCNT);
    assert_true(record.snapshot.arb_state_issue_scalar && record.snapshot.arb_state_stall_matrix);
    assert_false(record.snapshot.arb_state_issue_matrix || record.snapshot.arb_state_stall_scalar);
    assert_int_equal(record.wave_count, 17);
    assert_int_equal(record.wave_in_group, 3);
    const rocprofiler_pc_sampling_hw_id_v0_t place = {.chiplet = 5,
                                                      .microengine_id = 1,
                                                      .shader_engine_id = 6,
                                                      .cu_or_wgp_id = 9,
                                                      .simd_id = 2,
                                                      .wave_id = 7};
    assert_memory_equal(&record.hw_id, &place, sizeof place);
}

static void an_issued_instruction_and_its_address(void **state)
{
    const struct raw_sample raw = {.address = 0x1008, .snapshot = {VALID | ISSUED | 5 << 3, 1U << 31}};
    rocprofiler_pc_sampling_record_stochastic_v0_t record;
    assert_true(raw_sample_read(&raw, true, GFX942, &record) && record.wave_issued);
    assert_int_equal(record.inst_type, ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_FLAT);
    assert_int_equal(record.pc.code_object_offset, 0x1008);
    assert_true(raw_sample_read(&raw, true, GFX950, &record));
    assert_int_equal(record.pc.code_object_offset, 0x1000);
}

static void only_stochastic_samples_can_be_bad(void **state)
{
    rocprofiler_pc_sampling_record_stochastic_v0_t record;
    assert_false(raw_sample_read(&(struct raw_sample){0}, true, GFX942, &record));
    assert_false(raw_sample_read(&(struct raw_sample){.snapshot = {VALID | 1 << 26}}, true, GFX942, &record));
    assert_true(raw_sample_read(&(struct raw_sample){0}, false, GFX942, &record));
}

static void registers_of_other_generations(void **state)
{
    struct kernel_descriptor descriptor = {.resources1 = 3 << 6 | 9};
    assert_memory_equal((struct kernel_registers[]){kernel_registers(&descriptor, GFX908)},
                        ((uint32_t[]){32, 40, 40}), 12);
    assert_int_equal(kernel_registers(&descriptor, GFX1100).vector, 40);
    descriptor.properties = 1 << 10;
    assert_memory_equal((struct kernel_registers[]){kernel_registers(&descriptor, GFX1100)},
                        ((uint32_t[]){128, 80, 0}), 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_wave),
        cmocka_unit_test(an_issued_instruction_and_its_address),
        cmocka_unit_test(only_stochastic_samples_can_be_bad),
        cmocka_unit_test(registers_of_other_generations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
