/* Counts all that an AMD GPU does, from a queue of our own. Used from both sides. */
#pragma once

#include "backends/device_counting.h"

struct hsa_device;

extern const struct device_driver amd_device_driver;

/* Before ROCr shuts down: the device's session takes its last counts. Needs profiling_lock. */
void amd_device_counting_release(struct hsa_device *device);
