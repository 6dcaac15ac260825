#include "rig.h"

#include <string.h>

static const char *source = "kernel void tick(global int *n) { if (!get_global_id(0)) atomic_inc(n); }\n"
                            "kernel void tock(global int *n) { if (!get_global_id(0)) atomic_inc(n + 1); }\n"
                            "kernel void scratch(global int *n, local int *shared) {\n"
                            "    shared[get_local_id(0)] = n[0];\n"
                            "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                            "    n[2] = shared[0];\n"
                            "}\n";

static cl_device_id device_find(void)
{
    const char *wanted = getenv("RIG_PLATFORM");
    cl_platform_id platforms[16];
    cl_uint count;
    succeed(clGetPlatformIDs(16, platforms, &count));
    cl_device_id device = NULL;
    for (cl_uint i = 0; i < count && !device; i++) {
        char name[256];
        succeed(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
        if (strstr(name, wanted ? wanted : "Portable Computing Language"))
            succeed(clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    }
    require(device);
    return device;
}

cl_command_queue rig_queue(const struct rig *rig, cl_command_queue_properties flags)
{
    cl_command_queue queue = clCreateCommandQueue(rig->context, rig->device, flags, NULL);
    require(queue);
    return queue;
}

cl_mem rig_buffer(const struct rig *rig, size_t bytes)
{
    void *zeros = calloc(1, bytes);
    cl_mem buffer = clCreateBuffer(rig->context, CL_MEM_COPY_HOST_PTR, bytes, zeros, NULL);
    free(zeros);
    require(buffer);
    return buffer;
}

cl_kernel rig_kernel(const struct rig *rig, const char *name)
{
    cl_kernel kernel = clCreateKernel(rig->program, name, NULL);
    succeed(clSetKernelArg(kernel, 0, sizeof rig->buffer, &rig->buffer));
    return kernel;
}

struct rig rig_open(cl_command_queue_properties flags)
{
    struct rig rig = {.device = device_find()};
    rig.context = clCreateContext(NULL, 1, &rig.device, NULL, NULL, NULL);
    rig.queue = rig_queue(&rig, flags);
    rig.program = clCreateProgramWithSource(rig.context, 1, &source, NULL, NULL);
    succeed(clBuildProgram(rig.program, 0, NULL, "", NULL, NULL));
    rig.buffer = rig_buffer(&rig, RIG_BYTES);
    rig.tick = rig_kernel(&rig, "tick");
    return rig;
}

void rig_close(const struct rig *rig)
{
    succeed(clReleaseKernel(rig->tick));
    succeed(clReleaseMemObject(rig->buffer));
    succeed(clReleaseProgram(rig->program));
    succeed(clReleaseCommandQueue(rig->queue));
    succeed(clReleaseContext(rig->context));
}

void rig_launch(cl_command_queue queue, cl_kernel kernel, cl_event after, cl_event *event)
{
    const size_t items = RIG_ITEMS;
    succeed(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, after != NULL,
                                   after ? &after : NULL, event));
}

void rig_tick(const struct rig *rig, long count)
{
    for (long i = 0; i < count; i++)
        rig_launch(rig->queue, rig->tick, NULL, NULL);
    succeed(clFinish(rig->queue));
}
