#include "backends/cuda/cuda_devices.h"

#include "base/library.h"

#include <dlfcn.h>

/* From CUdevice_attribute. */
enum {
    ATTRIBUTE_MULTIPROCESSORS = 16,
    ATTRIBUTE_PCI_BUS = 33,
    ATTRIBUTE_PCI_DEVICE = 34,
    ATTRIBUTE_PCI_DOMAIN = 50,
    ATTRIBUTE_MAJOR = 75,
    ATTRIBUTE_MINOR = 76,
};

int cuda_devices_count(struct cuda_device_api *api)
{
    const struct library_function functions[] = {
        {"cuDeviceGetCount", &api->get_count},       {"cuDeviceGet", &api->get},
        {"cuDeviceGetUuid_v2", &api->get_uuid}, /* the first version gives a MIG instance its card's UUID */
        {"cuDeviceGetName", &api->get_name},         {"cuDeviceGetAttribute", &api->get_attribute},
        {"cuDeviceTotalMem_v2", &api->total_memory},
    };
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    dlerror(); /* the program must not find our failure there */
    struct error ignored;
    int count;
    if (!library || library_bind(library, functions, COUNT_OF(functions), &ignored) < 0)
        return -1;
    return api->get_count(&count) == 0 ? count : -1;
}

static uint32_t attribute(const struct cuda_device_api *api, int handle, int which)
{
    int value;
    return api->get_attribute(&value, which, handle) == 0 ? (uint32_t)value : 0;
}

bool cuda_devices_describe(const struct cuda_device_api *api, int ordinal, struct cuda_description *device)
{
    *device = (struct cuda_description){0};
    rocprofiler_agent_v0_t *gpu = &device->agent.info;
    int handle;
    if (api->get(&handle, ordinal) != 0 || api->get_uuid(&gpu->uuid, handle) != 0)
        return false;
    api->get_name(device->product_name, sizeof device->product_name, handle);
    api->total_memory(&device->memory.size_in_bytes, handle);
    device->major = (int)attribute(api, handle, ATTRIBUTE_MAJOR);
    device->minor = (int)attribute(api, handle, ATTRIBUTE_MINOR);
    gpu->cu_count = attribute(api, handle, ATTRIBUTE_MULTIPROCESSORS);
    gpu->domain = attribute(api, handle, ATTRIBUTE_PCI_DOMAIN);
    gpu->location_id =
        attribute(api, handle, ATTRIBUTE_PCI_BUS) << 8 | attribute(api, handle, ATTRIBUTE_PCI_DEVICE) << 3;
    cuda_description_complete(device);
    return true;
}
