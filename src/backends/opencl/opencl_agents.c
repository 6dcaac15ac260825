#include "backends/opencl/opencl_agents.h"

#include "backends/opencl/opencl.h"
#include "base/library.h"

/* NVIDIA's driver answers these, but Khronos's headers do not list them. */
enum { PCI_BUS_ID_NVIDIA = 0x4008, PCI_SLOT_ID_NVIDIA = 0x4009, PCI_DOMAIN_ID_NVIDIA = 0x400a };

enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10de, MAX_PLATFORMS = 64, MAX_NAME = 256 };

/* Fills `value` and gives true if the device knows the answer. */
#define device_query(cl, device, name, value) \
    ((cl)->clGetDeviceInfo(device, name, sizeof *(value), value, NULL) == CL_SUCCESS)

static void describe_address(rocprofiler_agent_v0_t *agent, uint32_t domain, uint8_t bus, uint8_t slot,
                             uint8_t function)
{
    agent->domain = domain;
    agent->location_id = (uint32_t)bus << 8 | (uint32_t)slot << 3 | function;
}

static void describe_identity(const cl_icd_dispatch *cl, cl_device_id device, rocprofiler_agent_v0_t *agent)
{
    rocprofiler_uuid_t uuid;
    if (device_query(cl, device, CL_DEVICE_UUID_KHR, &uuid))
        agent->uuid = uuid;

    cl_device_pci_bus_info_khr pci;
    cl_device_topology_amd topology;
    cl_uint domain, bus, slot;
    if (device_query(cl, device, CL_DEVICE_PCI_BUS_INFO_KHR, &pci)) {
        describe_address(agent, pci.pci_domain, pci.pci_bus, pci.pci_device, pci.pci_function);
    } else if (agent->vendor_id == VENDOR_NVIDIA && device_query(cl, device, PCI_BUS_ID_NVIDIA, &bus) &&
               device_query(cl, device, PCI_SLOT_ID_NVIDIA, &slot)) {
        const bool has_domain = device_query(cl, device, PCI_DOMAIN_ID_NVIDIA, &domain);
        describe_address(agent, has_domain ? domain : 0, bus, slot >> 3, slot & 7);
    } else if (agent->vendor_id == VENDOR_AMD &&
               device_query(cl, device, CL_DEVICE_TOPOLOGY_AMD, &topology) &&
               topology.raw.type == CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD) {
        describe_address(agent, 0, topology.pcie.bus, topology.pcie.device, topology.pcie.function);
    }
}

static void describe_limits(const cl_icd_dispatch *cl, cl_device_id device, rocprofiler_agent_v0_t *agent)
{
    cl_uint number;
    cl_ulong bytes;
    size_t size, sizes[3];
    if (device_query(cl, device, CL_DEVICE_MAX_COMPUTE_UNITS, &number))
        agent->cu_count = number;
    if (device_query(cl, device, CL_DEVICE_MAX_CLOCK_FREQUENCY, &number))
        agent->max_engine_clk_fcompute = number;
    if (device_query(cl, device, CL_DEVICE_GLOBAL_MEM_SIZE, &bytes))
        agent->local_mem_size = bytes;
    if (device_query(cl, device, CL_DEVICE_LOCAL_MEM_SIZE, &bytes))
        agent->lds_size_in_kb = bytes / 1024;
    if (device_query(cl, device, CL_DEVICE_MAX_WORK_GROUP_SIZE, &size))
        agent->workgroup_max_size = size;
    if (device_query(cl, device, CL_DEVICE_MAX_WORK_ITEM_SIZES, &sizes))
        agent->workgroup_max_dim = (rocprofiler_dim3_t){sizes[0], sizes[1], sizes[2]};
}

static const rocprofiler_agent_v0_t *device_adopt(const cl_icd_dispatch *cl, cl_device_id device)
{
    char name[MAX_NAME] = "", vendor[MAX_NAME] = "";
    cl->clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    cl->clGetDeviceInfo(device, CL_DEVICE_VENDOR, sizeof vendor - 1, vendor, NULL);
    rocprofiler_agent_v0_t description = {.size = sizeof description,
                                          .type = ROCPROFILER_AGENT_TYPE_GPU,
                                          .name = name,
                                          .vendor_name = vendor,
                                          .product_name = name,
                                          .model_name = ""};
    cl_device_type type;
    if (device_query(cl, device, CL_DEVICE_TYPE, &type) && type & CL_DEVICE_TYPE_CPU)
        description.type = ROCPROFILER_AGENT_TYPE_CPU;
    cl_uint vendor_id;
    if (device_query(cl, device, CL_DEVICE_VENDOR_ID, &vendor_id) && vendor_id <= UINT16_MAX)
        description.vendor_id = vendor_id; /* larger ones are Khronos's numbers, not PCI's */
    describe_identity(cl, device, &description);
    describe_limits(cl, device, &description);
    return agent_adopt(&description);
}

const rocprofiler_agent_v0_t *opencl_device_agent(const cl_icd_dispatch *cl, cl_device_id device)
{
    /* A sub-device's binding cannot be trusted: once it is released, another may get its handle. */
    cl_device_id parent;
    const bool is_part = device_query(cl, device, CL_DEVICE_PARENT_DEVICE, &parent) && parent;
    const rocprofiler_agent_v0_t *bound = agent_from_handle(WAVETAP_RUNTIME_OPENCL, (uintptr_t)device);
    if (bound && !is_part)
        return bound;
    const rocprofiler_agent_v0_t *agent =
        is_part ? opencl_device_agent(cl, parent) : device_adopt(cl, device);
    if (agent && agent != bound)
        agent_bind(agent, WAVETAP_RUNTIME_OPENCL, (uintptr_t)device);
    return agent;
}

void opencl_adopt_devices(const cl_icd_dispatch *cl)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count;
    if (cl->clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
        cl_device_id devices[MAX_AGENTS];
        cl_uint count;
        if (cl->clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MAX_AGENTS, devices, &count) != CL_SUCCESS)
            continue;
        for (cl_uint j = 0; j < count && j < MAX_AGENTS; j++)
            opencl_device_agent(cl, devices[j]);
    }
}

void opencl_discover_agents(void)
{
    cl_icd_dispatch cl = {0};
    const struct library_function functions[] = {{"clGetPlatformIDs", &cl.clGetPlatformIDs},
                                                 {"clGetDeviceIDs", &cl.clGetDeviceIDs},
                                                 {"clGetDeviceInfo", &cl.clGetDeviceInfo}};
    struct error error;
    void *loader = library_open((const char *const[]){"libOpenCL.so.1", NULL}, &error);
    if (loader && library_bind(loader, functions, COUNT_OF(functions), &error) == 0)
        opencl_adopt_devices(&cl);
}
