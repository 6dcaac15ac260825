/* Collects CUPTI's records of device work, and accounts for any that never come. */
#pragma once

#include "base/error.h"

#include <stdint.h>

int cuda_work_start(struct error *error);

/* A back end's poll and drain. */
void cuda_work_poll(void);
void cuda_work_poll_fully(void);
void cuda_work_drain(uint64_t deadline);
