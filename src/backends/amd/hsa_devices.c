#include "backends/amd/hsa_devices.h"

#include "backends/agents.h"

struct hsa_functions hsa;
static struct hsa_device devices[MAX_AGENTS];
static _Atomic size_t device_count;

static const rocprofiler_agent_v0_t *agent_match(hsa_agent_t handle, bool is_cpu)
{
    uint32_t id = 0;
    hsa.hsa_agent_get_info(handle, is_cpu ? AMD_AGENT_INFO_DRIVER_NODE_ID : AMD_AGENT_INFO_DRIVER_UID, &id);
    const rocprofiler_agent_v0_t *agents[MAX_AGENTS];
    for (size_t i = 0, count = agents_list(agents); i < count; i++) {
        if (is_cpu ? agents[i]->cpu_cores_count && agents[i]->node_id == id : id && agents[i]->gpu_id == id)
            return agents[i];
    }
    return is_cpu ? agent_host() : NULL;
}

static hsa_status_t pool_add(hsa_amd_memory_pool_t pool, void *owner)
{
    struct hsa_device *device = owner;
    if (device->pool_count < POOLS_PER_DEVICE)
        device->pools[device->pool_count++] = pool;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t device_add(hsa_agent_t handle, void *all_known)
{
    uint32_t type = 0;
    hsa.hsa_agent_get_info(handle, AGENT_INFO_DEVICE, &type);
    const bool is_cpu = type == DEVICE_TYPE_CPU;
    const rocprofiler_agent_v0_t *agent =
        is_cpu || type == DEVICE_TYPE_GPU ? agent_match(handle, is_cpu) : NULL;
    if (agent && device_count < MAX_AGENTS) {
        struct hsa_device *device = &devices[device_count];
        *device = (struct hsa_device){handle, agent, is_cpu};
        hsa.hsa_amd_agent_iterate_memory_pools(handle, pool_add, device);
        agent_bind(agent, WAVETAP_RUNTIME_HSA, handle.handle);
        device_count++;
    } else if (type == DEVICE_TYPE_GPU) {
        *(bool *)all_known = false;
    }
    return HSA_STATUS_SUCCESS;
}

bool hsa_devices_find(void)
{
    bool all_known = true;
    hsa_devices_forget();
    hsa.hsa_iterate_agents(device_add, &all_known);
    return all_known;
}

void hsa_devices_forget(void)
{
    device_count = 0;
    agents_unbind(WAVETAP_RUNTIME_HSA);
}

struct hsa_device *hsa_device_at(size_t index)
{
    return index < device_count ? &devices[index] : NULL;
}

struct hsa_device *hsa_device_of_agent(const rocprofiler_agent_v0_t *agent)
{
    size_t index = 0;
    while (index < device_count && devices[index].agent != agent)
        index++;
    return hsa_device_at(index);
}

struct hsa_device *hsa_device_of_handle(hsa_agent_t handle)
{
    for (size_t i = 0; i < device_count; i++) {
        if (devices[i].handle.handle == handle.handle)
            return &devices[i];
    }
    return NULL;
}

const struct hsa_device *hsa_device_of_pool(uint64_t pool_or_region)
{
    for (size_t i = 0; i < device_count; i++) {
        for (size_t pool = 0; pool < devices[i].pool_count; pool++) {
            if (devices[i].pools[pool].handle == pool_or_region)
                return &devices[i];
        }
    }
    return NULL;
}
