#include "known_faults.h"

#include <sys/mman.h>
#include <unistd.h>

cl_kernel toucher_create(const struct rig *rig)
{
    const char *source = "kernel void touch(ulong address, uint pages, uint page_size) {"
                         "    for (uint i = get_global_id(0); i < pages; i += get_global_size(0))"
                         "        ((global char *)address)[(ulong)i * page_size] = 1;"
                         "}";
    cl_program program = clCreateProgramWithSource(rig->context, 1, &source, NULL, NULL);
    succeed(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel toucher = clCreateKernel(program, "touch", NULL);
    clReleaseProgram(program);
    toucher_launch(rig, toucher, rig->queue, 0, NULL);
    succeed(clFinish(rig->queue));
    return toucher;
}

void toucher_launch(const struct rig *rig, cl_kernel toucher, cl_command_queue queue, cl_uint pages,
                    cl_event after)
{
    const cl_uint page_size = (cl_uint)sysconf(_SC_PAGESIZE);
    const size_t size = (pages + 1UL) * page_size;
    void *fresh = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(fresh != MAP_FAILED);
    madvise(fresh, size, MADV_NOHUGEPAGE);
    succeed(clSetKernelArg(toucher, 0, sizeof fresh, &fresh));
    succeed(clSetKernelArg(toucher, 1, sizeof pages, &pages));
    succeed(clSetKernelArg(toucher, 2, sizeof page_size, &page_size));
    rig_launch(queue, toucher, after, NULL);
}
