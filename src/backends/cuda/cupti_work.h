/* Collects CUPTI's records of device work, and accounts for any that never come. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

int cuda_work_start(struct error *error);

/* Work that was submitted while enabled is still reported. */
void cuda_work_enable(bool enabled);

/* A back end's poll and drain. */
void cuda_work_poll(void);
void cuda_work_poll_fully(void);
void cuda_work_drain(uint64_t deadline);
