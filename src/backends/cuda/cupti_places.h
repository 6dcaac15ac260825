/* Where work runs: CUPTI's numbers for devices and streams, as the SDK's ids. Thread-safe. */
#pragma once

#include <wavetap/sdk.h>

#include <cupti.h>

#include <stdbool.h>

/* The id is 0 for an unknown device. */
rocprofiler_agent_id_t cuda_agent(uint32_t device);

/* UINT32_MAX for an unknown context. */
uint32_t cuda_device_of(CUcontext context);

/* A stream is its own queue. Fills in those two ids. */
wavetap_work_details_t cuda_place(uint32_t stream_number);
wavetap_work_details_t cuda_place_of(CUcontext context, CUstream stream, bool default_is_per_thread);

/* For the tools that follow streams. `operation` is ROCPROFILER_HIP_STREAM_CREATE or _DESTROY. */
void cuda_stream_announce(int operation, const CUpti_ResourceData *stream);
