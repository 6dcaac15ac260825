/* The functions of CUPTI and of the driver that tracing uses, as cupti.NAME and cuda.NAME.
 * Every version from 12.0 on has them all. */
#pragma once

#include "base/error.h"

#include <cupti.h>

#define CUPTI_FUNCTIONS(FUNCTION)               \
    FUNCTION(ActivityDisable)                   \
    FUNCTION(ActivityEnable)                    \
    FUNCTION(ActivityFlushAll)                  \
    FUNCTION(ActivityGetNextRecord)             \
    FUNCTION(ActivityGetNumDroppedRecords)      \
    FUNCTION(ActivityRegisterCallbacks)         \
    FUNCTION(ActivityRegisterTimestampCallback) \
    FUNCTION(ActivitySetAttribute)              \
    FUNCTION(EnableCallback)                    \
    FUNCTION(GetDeviceId)                       \
    FUNCTION(GetGraphNodeId)                    \
    FUNCTION(GetResultString)                   \
    FUNCTION(GetStreamIdEx)                     \
    FUNCTION(Subscribe)

#define CUDA_FUNCTIONS(FUNCTION) \
    FUNCTION(DriverGetVersion)   \
    FUNCTION(FuncGetAttribute)   \
    FUNCTION(KernelGetFunction)  \
    FUNCTION(StreamIsCapturing)

extern struct cupti_functions {
#define FUNCTION(name) __typeof__(cupti##name) *name;
    CUPTI_FUNCTIONS(FUNCTION)
#undef FUNCTION
} cupti;

extern struct cuda_functions {
#define FUNCTION(name) __typeof__(cu##name) *name;
    CUDA_FUNCTIONS(FUNCTION)
#undef FUNCTION
} cuda;

int cupti_api_bind(struct error *error);

/* Gives -1 unless `result` is a success, with `step` and CUPTI's name for the result in the error. */
int cupti_check(CUptiResult result, const char *step, struct error *error);
