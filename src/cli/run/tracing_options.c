#include "cli/run/tracing_options.h"

#include "inject/recorder/settings.h"

enum {
    DEVICE_AND_MARKERS =
        RECORDED_KERNELS | RECORDED_COPIES | RECORDED_ALLOCATIONS | RECORDED_SCRATCH | RECORDED_MARKERS,
    HIP_CALLS = RECORDED_HIP_RUNTIME_CALLS | RECORDED_HIP_COMPILER_CALLS,
    HSA_CALLS = RECORDED_HSA_CORE_CALLS | RECORDED_HSA_AMD_CALLS | RECORDED_HSA_IMAGE_CALLS |
                RECORDED_HSA_FINALIZER_CALLS,
    LIBRARY_CALLS = RECORDED_RCCL_CALLS | RECORDED_ROCDECODE_CALLS | RECORDED_ROCJPEG_CALLS,
    RUNTIME_TRACE = LIBRARY_CALLS | DEVICE_AND_MARKERS | RECORDED_CUDA_CALLS | RECORDED_OPENCL_CALLS |
                    RECORDED_HIP_RUNTIME_CALLS
};

/* Wider options come before their parts, which override them. */
static struct choice {
    const char *name;
    char letter;
    unsigned recorded;
    const char *help;
    enum toggle given;
} choices[] = {
    {"sys-trace", 's', RUNTIME_TRACE | HIP_CALLS | HSA_CALLS, "Everything below"},
    {"runtime-trace", 'r', RUNTIME_TRACE, "The same without HSA's and the HIP compiler's calls"},
    {"kernel-trace", 0, RECORDED_KERNELS, "Kernels"},
    {"memory-copy-trace", 0, RECORDED_COPIES, "Copies and fills"},
    {"memory-allocation-trace", 0, RECORDED_ALLOCATIONS, "Allocations and frees"},
    {"scratch-memory-trace", 0, RECORDED_SCRATCH, "The scratch memory of AMD queues"},
    {"marker-trace", 0, RECORDED_MARKERS, "ROCTx and NVTX ranges and marks"},
    {"cuda-trace", 0, RECORDED_CUDA_CALLS, "Add every CUDA runtime and driver call"},
    {"opencl-trace", 0, RECORDED_OPENCL_CALLS, "Add every OpenCL call"},
    {"hip-trace", 0, HIP_CALLS, "Add every HIP call"},
    {"hip-runtime-trace", 0, RECORDED_HIP_RUNTIME_CALLS, "  or those that programs make"},
    {"hip-compiler-trace", 0, RECORDED_HIP_COMPILER_CALLS, "  or those that the compiler inserts"},
    {"hsa-trace", 0, HSA_CALLS, "Add every HSA call"},
    {"hsa-core-trace", 0, RECORDED_HSA_CORE_CALLS, "  or those of the core"},
    {"hsa-amd-trace", 0, RECORDED_HSA_AMD_CALLS, "  or those of AMD's extension"},
    {"hsa-image-trace", 0, RECORDED_HSA_IMAGE_CALLS, "  or those of the image extension"},
    {"hsa-finalizer-trace", 0, RECORDED_HSA_FINALIZER_CALLS, "  or those of the finalizer"},
    {"rccl-trace", 0, RECORDED_RCCL_CALLS, "Add every RCCL or NCCL call"},
    {"rocdecode-trace", 0, RECORDED_ROCDECODE_CALLS, "Add every rocDecode call"},
    {"rocjpeg-trace", 0, RECORDED_ROCJPEG_CALLS, "Add every rocJPEG call"},
    {"ompt-trace", 0, RECORDED_OPENMP_EVENTS, "Add OpenMP's events (not part of -s or -r)"},
    {"selected-regions", 0, RECORDED_ONLY_WHEN_RESUMED, "Start paused, until roctxProfilerResume"},
};

const struct option_spec *tracing_options(void)
{
    static struct option_spec options[COUNT_OF(choices) + 1];
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        options[i] = (struct option_spec){choices[i].name, choices[i].letter, .help = choices[i].help,
                                          .toggle = &choices[i].given};
    return options;
}

unsigned tracing_options_recorded(void)
{
    /* Naming a kind of device work or markers replaces the default; asking for more calls adds to it. */
    unsigned recorded = DEVICE_AND_MARKERS | RECORDED_WORK_CALLS;
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (choices[i].given == TOGGLE_ON && choices[i].recorded & DEVICE_AND_MARKERS)
            recorded = 0;
    }
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (choices[i].given == TOGGLE_ON)
            recorded |= choices[i].recorded;
        else if (choices[i].given == TOGGLE_OFF)
            recorded &= ~choices[i].recorded;
    }
    return recorded;
}
