/* opencl_list [LOADER]: finds a device, through the loader at that path if one is given. */
#include "rig.h"

#include <dlfcn.h>

int main(int count, char **words)
{
    cl_api_clGetPlatformIDs list_platforms = clGetPlatformIDs;
    cl_api_clGetDeviceIDs list_devices = clGetDeviceIDs;
    if (count > 1) {
        void *loader = dlopen(words[1], RTLD_NOW);
        require(loader);
        list_platforms = dlsym(loader, "clGetPlatformIDs");
        list_devices = dlsym(loader, "clGetDeviceIDs");
    }
    cl_platform_id platform;
    cl_device_id device;
    succeed(list_platforms(1, &platform, NULL));
    succeed(list_devices(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    return 0;
}
