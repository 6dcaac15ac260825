#include "backends/cuda/cupti_memory.h"

#include "backends/agents.h"
#include "backends/cuda/cupti_places.h"
#include "backends/events.h"
#include "base/clock.h"

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name
#define OPERATION(name) ROCPROFILER_MEMORY_ALLOCATION_##name

/* Each allocating call begins with the parameters of cuMemAlloc, and each freeing one with cuMemFree's. */
static const struct watched {
    CUpti_CallbackId call;
    rocprofiler_memory_allocation_operation_t operation;
    bool on_host;
} watched_calls[] = {
    {CALL(cuMemAlloc_v2), OPERATION(ALLOCATE)},
    {CALL(cuMemAllocPitch_v2), OPERATION(ALLOCATE)},
    {CALL(cuMemAllocManaged), OPERATION(ALLOCATE)},
    {CALL(cuMemAllocAsync), OPERATION(ALLOCATE)},
    {CALL(cuMemAllocAsync_ptsz), OPERATION(ALLOCATE)},
    {CALL(cuMemAllocFromPoolAsync), OPERATION(ALLOCATE)},
    {CALL(cuMemAllocFromPoolAsync_ptsz), OPERATION(ALLOCATE)},
    {CALL(cuMemAllocHost_v2), OPERATION(ALLOCATE), true},
    {CALL(cuMemHostAlloc), OPERATION(ALLOCATE), true},
    {CALL(cuMemCreate), OPERATION(VMEM_ALLOCATE)},
    {CALL(cuMemFree_v2), OPERATION(FREE)},
    {CALL(cuMemFreeAsync), OPERATION(FREE)},
    {CALL(cuMemFreeAsync_ptsz), OPERATION(FREE)},
    {CALL(cuMemFreeHost), OPERATION(FREE)},
    {CALL(cuMemRelease), OPERATION(VMEM_FREE)},
};

static const struct watched *find_watched(CUpti_CallbackId driver_call)
{
    for (size_t i = 0; i < COUNT_OF(watched_calls); i++) {
        if (watched_calls[i].call == driver_call)
            return &watched_calls[i];
    }
    return NULL;
}

bool cuda_memory_watches(CUpti_CallbackId driver_call)
{
    return find_watched(driver_call);
}

static rocprofiler_agent_id_t owner_of(const struct watched *watched, const CUpti_CallbackData *call)
{
    if (watched->call == CALL(cuMemCreate)) {
        const CUmemLocation *location = &((const cuMemCreate_params *)call->functionParams)->prop->location;
        return location->type == CU_MEM_LOCATION_TYPE_DEVICE ? cuda_agent((uint32_t)location->id)
                                                             : agent_host()->id;
    }
    return watched->on_host ? agent_host()->id : cuda_agent(cuda_device_of(call->context));
}

static uint64_t size_of(CUpti_CallbackId driver_call, const void *parameters)
{
    const cuMemAllocPitch_v2_params *pitched = parameters;
    return driver_call == CALL(cuMemAllocPitch_v2) ? *pitched->pPitch * pitched->Height
                                                   : ((const cuMemAlloc_v2_params *)parameters)->bytesize;
}

void cuda_memory_report(CUpti_CallbackId driver_call, const CUpti_CallbackData *call, uint64_t start)
{
    const struct watched *watched = find_watched(driver_call);
    rocprofiler_callback_tracing_memory_allocation_data_t data = {.start_timestamp = start,
                                                                  .end_timestamp = clock_now()};
    if (watched->operation == OPERATION(FREE) || watched->operation == OPERATION(VMEM_FREE)) {
        data.address.value = ((const cuMemFree_v2_params *)call->functionParams)->dptr;
    } else {
        data.address.value = *((const cuMemAlloc_v2_params *)call->functionParams)->dptr;
        data.allocation_size = size_of(driver_call, call->functionParams);
        data.agent_id = owner_of(watched, call);
    }
    if (data.address.value) /* cudaFree(0) is how programs start CUDA */
        allocation_completed(watched->operation, &data);
}
