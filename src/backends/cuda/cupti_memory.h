/* Allocations, read from the driver calls that make them. */
#pragma once

#include <cupti.h>

#include <stdbool.h>

bool cuda_memory_watches(CUpti_CallbackId driver_call);

/* At the exit of a watched call that succeeded. */
void cuda_memory_report(CUpti_CallbackId driver_call, const CUpti_CallbackData *call, uint64_t start);
