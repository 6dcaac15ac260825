/* A PC sample as ROCr's trap handler writes it on gfx9, by host trap or stochastically. */
#pragma once

#include <rocprofiler-sdk/pc_sampling.h>

#include <stdbool.h>

struct raw_sample {
    uint64_t address, exec_mask;
    rocprofiler_dim3_t workgroup;
    uint32_t wave_and_chiplet, place;
    uint32_t snapshot[3]; /* stochastic only */
    uint64_t time;
    uint64_t launch; /* see launch_key */
};

_Static_assert(sizeof(struct raw_sample) == 64, "perf_sample_snapshot_v1_t");

/* How a sample names its kernel: the hardware queue's doorbell, and the packet's slot in its ring. */
static inline uint64_t launch_key(uint64_t doorbell, uint64_t slot)
{
    return (doorbell & 1023) << 32 | (slot & ((1 << 25) - 1));
}

/* Fills all but the ids, and gives the address as the offset. False for a sample that is marked as bad.
 * `version` is a gfx_target_version. */
bool raw_sample_read(const struct raw_sample *raw, bool is_stochastic, uint32_t version,
                     rocprofiler_pc_sampling_record_stochastic_v0_t *record);
