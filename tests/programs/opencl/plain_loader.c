/* A stand-in for the loaders that ignore layers. It has one driver, PoCL, and can only list its devices. */
#include "backends/opencl/opencl.h"

#include <dlfcn.h>

/* A driver's objects all begin with its table. */
#define DRIVER(object) (*(const cl_icd_dispatch **)(object))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    void *library = dlopen("libpocl.so.2", RTLD_LAZY);
    void *(*look_up)(const char *) = library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
    if (!look_up)
        return CL_PLATFORM_NOT_FOUND_KHR;
    const cl_api_clGetPlatformIDs list = look_up("clIcdGetPlatformIDsKHR");
    return list(capacity, platforms, count);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
                         size_t *size_ret)
{
    return DRIVER(platform)->clGetPlatformInfo(platform, name, size, value, size_ret);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id *devices,
                      cl_uint *count)
{
    return DRIVER(platform)->clGetDeviceIDs(platform, type, capacity, devices, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_ret)
{
    return DRIVER(device)->clGetDeviceInfo(device, name, size, value, size_ret);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
