/* The operations of HIP_COMPILER_API: the calls that the compiler adds to a program. */
#pragma once

typedef enum rocprofiler_hip_compiler_api_id_t {
    ROCPROFILER_HIP_COMPILER_API_ID_NONE = -1,
    ROCPROFILER_HIP_COMPILER_API_ID___hipPopCallConfiguration,
    ROCPROFILER_HIP_COMPILER_API_ID___hipPushCallConfiguration,
    ROCPROFILER_HIP_COMPILER_API_ID___hipRegisterFatBinary,
    ROCPROFILER_HIP_COMPILER_API_ID___hipRegisterFunction,
    ROCPROFILER_HIP_COMPILER_API_ID___hipRegisterManagedVar,
    ROCPROFILER_HIP_COMPILER_API_ID___hipRegisterSurface,
    ROCPROFILER_HIP_COMPILER_API_ID___hipRegisterTexture,
    ROCPROFILER_HIP_COMPILER_API_ID___hipRegisterVar,
    ROCPROFILER_HIP_COMPILER_API_ID___hipUnregisterFatBinary,
    ROCPROFILER_HIP_COMPILER_API_ID_LAST,
} rocprofiler_hip_compiler_api_id_t;
