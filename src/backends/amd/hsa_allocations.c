/* Allocations and frees. Virtual memory is named by its handle, since it has no address until it is mapped.
 */
#include "backends/amd/hsa_devices.h"
#include "backends/amd/hsa_hooks.h"
#include "base/clock.h"

#define OPERATION(name) ROCPROFILER_MEMORY_ALLOCATION_##name

static void report(rocprofiler_memory_allocation_operation_t operation, uint64_t start, uint64_t pool,
                   uint64_t address, size_t size)
{
    const struct hsa_device *device = pool ? hsa_device_of_pool(pool) : NULL;
    rocprofiler_callback_tracing_memory_allocation_data_t data = {
        .start_timestamp = start,
        .end_timestamp = clock_now(),
        .agent_id = {device ? device->agent->id.handle : 0},
        .address.value = address,
        .allocation_size = size,
    };
    if (address)
        allocation_completed(operation, &data);
}

static hsa_status_t region_allocate(hsa_region_t region, size_t size, void **memory)
{
    const uint64_t start = clock_now();
    const hsa_status_t status = hsa.hsa_memory_allocate(region, size, memory);
    if (status == HSA_STATUS_SUCCESS)
        report(OPERATION(ALLOCATE), start, region.handle, (uintptr_t)*memory, size);
    return status;
}

static hsa_status_t pool_allocate(hsa_amd_memory_pool_t pool, size_t size, uint32_t flags, void **memory)
{
    const uint64_t start = clock_now();
    const hsa_status_t status = hsa.hsa_amd_memory_pool_allocate(pool, size, flags, memory);
    if (status == HSA_STATUS_SUCCESS)
        report(OPERATION(ALLOCATE), start, pool.handle, (uintptr_t)*memory, size);
    return status;
}

static hsa_status_t free_with(hsa_status_t (*release)(void *), void *memory)
{
    const uint64_t start = clock_now();
    const hsa_status_t status = release(memory);
    if (status == HSA_STATUS_SUCCESS)
        report(OPERATION(FREE), start, 0, (uintptr_t)memory, 0);
    return status;
}

static hsa_status_t region_free(void *memory)
{
    return free_with(hsa.hsa_memory_free, memory);
}

static hsa_status_t pool_free(void *memory)
{
    return free_with(hsa.hsa_amd_memory_pool_free, memory);
}

static hsa_status_t virtual_create(hsa_amd_memory_pool_t pool, size_t size, uint32_t type, uint64_t flags,
                                   rocprofiler_hsa_vmem_handle_t *memory)
{
    const uint64_t start = clock_now();
    const hsa_status_t status = hsa.hsa_amd_vmem_handle_create(pool, size, type, flags, memory);
    if (status == HSA_STATUS_SUCCESS)
        report(OPERATION(VMEM_ALLOCATE), start, pool.handle, memory->handle, size);
    return status;
}

static hsa_status_t virtual_release(rocprofiler_hsa_vmem_handle_t memory)
{
    const uint64_t start = clock_now();
    const hsa_status_t status = hsa.hsa_amd_vmem_handle_release(memory);
    if (status == HSA_STATUS_SUCCESS)
        report(OPERATION(VMEM_FREE), start, 0, memory.handle, 0);
    return status;
}

void hsa_hook_allocations(struct hsa_functions *table)
{
    table->hsa_memory_allocate = region_allocate;
    table->hsa_memory_free = region_free;
    table->hsa_amd_memory_pool_allocate = pool_allocate;
    table->hsa_amd_memory_pool_free = pool_free;
    table->hsa_amd_vmem_handle_create = virtual_create;
    table->hsa_amd_vmem_handle_release = virtual_release;
}
