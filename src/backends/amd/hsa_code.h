/* The code objects that ROCr has loaded, and their kernels. */
#pragma once

#include "backends/amd/hsa_api.h"

/* 0 for a kernel whose loading was not seen. */
rocprofiler_kernel_id_t kernel_id_of(uint64_t kernel_object);

/* Takes the arguments of __hipRegisterFunction, to tell tools of when that kernel is loaded. */
void host_function_note(const rocprofiler_hip_api_args_t *registration);

/* Before ROCr shuts down. */
void code_unload_all(void);

void code_after_fork(void);
