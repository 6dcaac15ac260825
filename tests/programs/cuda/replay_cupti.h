/* The other side of the stand-in CUPTI: what the real one would learn from the driver. */
#pragma once

#include <cupti.h>

#include <stdbool.h>

extern struct replay_faults {
    bool has_subscriber; /* another profiler came first */
    size_t dropped;
} replay_faults;

/* cuInit, which first loads the library that CUDA_INJECTION64_PATH names. */
void replay_start_driver(void);

/* Whether kernels go unrecorded now. */
bool replay_is_at_rest(void);

void replay_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);

/* An unfinished record has no kind and no times, and keeps its buffer from a plain flush, as CUPTI's does. */
void replay_record(const CUpti_Activity *record, size_t size, bool finished);
