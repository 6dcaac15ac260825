/* PC sampling through ROCr's extension for it. */
#pragma once

#include "backends/amd/hsa_devices.h"
#include "backends/pc_sampling.h"

extern const struct pc_driver amd_pc_driver;

/* Whether the device is being sampled now. */
bool pc_sampling_is_on(const struct hsa_device *device);

/* Delivers every sample, and lets go of the kernels that have ended. */
void pc_sampling_flush(void);

/* From ROCr's table for the extension. */
void pc_sampling_take_functions(void *const *functions, size_t count);

/* Sessions end before ROCr shuts down, and begin again if it restarts. */
void pc_sampling_set_runtime(bool up);

void amd_pc_sampling_after_fork(void);
