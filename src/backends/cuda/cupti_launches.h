/* A kernel launch, described from its call's parameters before the kernel runs. */
#pragma once

#include <wavetap/sdk.h>

#include <cupti.h>

#include <stdbool.h>

/* CUDA counts a grid in blocks and the SDK in work-items, of which 32 bits are kept. */
static inline rocprofiler_dim3_t cuda_grid_size(rocprofiler_dim3_t blocks, rocprofiler_dim3_t block)
{
    const uint64_t x = (uint64_t)blocks.x * block.x;
    return (rocprofiler_dim3_t){x > UINT32_MAX ? UINT32_MAX : (uint32_t)x, blocks.y * block.y,
                                blocks.z * block.z};
}

/* Fills all but the dispatch id and the times. False for a launch that is being captured into a graph, and
 * for the calls of before CUDA 4, whose parameters do not say. It makes several driver calls. */
bool cuda_launch_describe(CUpti_CallbackId driver_call, const CUpti_CallbackData *call,
                          wavetap_dispatch_data_t *dispatch);
