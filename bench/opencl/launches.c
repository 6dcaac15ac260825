/* opencl_launches [bare|floor] [COUNT] [BATCH]: launches empty kernels on the first device, waiting after
 * each batch. Prints, in nanoseconds per launch, the median batch's time in the launch calls and the time in
 * all; then the peak memory in KiB. "floor" does what any tracer must: it turns profiling on and takes each
 * event. */
#include "backends/opencl/opencl.h"
#include "base/clock.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        exit(EXIT_FAILURE);
    }
}

/* Gives the time spent launching. */
static uint64_t run_batch(cl_command_queue queue, cl_kernel kernel, long size, bool takes_events)
{
    const size_t one = 1;
    const uint64_t start = clock_now();
    for (long i = 0; i < size; i++) {
        cl_event event;
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL,
                                     takes_events ? &event : NULL));
        if (takes_events)
            clReleaseEvent(event);
    }
    const uint64_t launching = clock_now() - start;
    check(clFinish(queue));
    return launching;
}

static int time_compare(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

int main(int count, char **words)
{
    const bool is_floor = count > 1 && !strcmp(words[1], "floor");
    const long launches = count > 2 ? strtol(words[2], NULL, 10) : 100000;
    const long batch = count > 3 ? strtol(words[3], NULL, 10) : 1000;
    if (batch < 1 || launches < batch)
        return EXIT_FAILURE;

    cl_platform_id platform;
    cl_device_id device;
    const char *source = "kernel void empty(void) {}";
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue =
        clCreateCommandQueue(context, device, is_floor ? CL_QUEUE_PROFILING_ENABLE : 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "empty", NULL);
    run_batch(queue, kernel, 1, is_floor);

    const long batches = launches / batch;
    uint64_t *times = calloc(batches, sizeof *times);
    if (!times)
        return EXIT_FAILURE;
    const uint64_t start = clock_now();
    for (long i = 0; i < batches; i++)
        times[i] = run_batch(queue, kernel, batch, is_floor);
    const uint64_t total = clock_now() - start;

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    qsort(times, batches, sizeof *times, time_compare);
    const uint64_t median = times[batches / 2];
    printf("%.0f %.0f %ld\n", (double)median / batch, (double)total / (batches * batch), usage.ru_maxrss);
    free(times);
    return 0;
}
