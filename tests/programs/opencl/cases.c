/* opencl_cases CASE [WORD...]: small OpenCL programs whose work is known exactly. */
#include "cases.h"

#include "base/clock.h"
#include "base/macros.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

static long number(const char *word)
{
    return strtol(word, NULL, 10);
}

/* COUNT FLAGS: launches on a queue with those properties, and prints the peak memory in KiB. */
static void case_ticks(char **words)
{
    const struct rig rig = rig_open(number(words[1]));
    for (long left = number(words[0]); left > 0; left -= 1000)
        rig_tick(&rig, left < 1000 ? left : 1000);
    rig_close(&rig);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

static void case_shapes(char **words)
{
    const struct rig rig = rig_open(0);
    const size_t global[] = {8, 6, 4}, local[] = {4, 3, 2}, uneven = 5;
    succeed(clEnqueueNDRangeKernel(rig.queue, rig.tick, 3, NULL, global, local, 0, NULL, NULL));
    succeed(clEnqueueNDRangeKernel(rig.queue, rig.tick, 2, NULL, global, NULL, 0, NULL, NULL));
    require(clEnqueueNDRangeKernel(rig.queue, rig.tick, 1, NULL, global, &uneven, 0, NULL, NULL));
    succeed(clEnqueueTask(rig.queue, rig.tick, 0, NULL, NULL));
    cl_kernel scratch = rig_kernel(&rig, "scratch");
    for (size_t bytes = 1024; bytes <= 2048; bytes *= 2) {
        succeed(clSetKernelArg(scratch, 1, bytes, NULL));
        rig_launch(rig.queue, scratch, NULL, NULL);
    }
    succeed(clFinish(rig.queue));
}

/* Handles are reused at once here, by kernels of another name. */
static void case_short_lives(char **words)
{
    struct rig rig = rig_open(0);
    for (int i = 0; i < 100; i++) {
        cl_command_queue queue = rig_queue(&rig, 0);
        cl_kernel kernel = rig_kernel(&rig, i % 4 ? "tick" : "tock");
        cl_event done;
        rig_launch(queue, kernel, NULL, &done);
        succeed(clReleaseKernel(kernel));
        succeed(clReleaseCommandQueue(queue));
        succeed(clWaitForEvents(1, &done));
        succeed(clReleaseEvent(done));
    }
    cl_kernel all[3];
    succeed(clCreateKernelsInProgram(rig.program, 3, all, NULL));
    succeed(clSetKernelArg(all[1], 0, sizeof rig.buffer, &rig.buffer));
    rig_launch(rig.queue, all[1], NULL, NULL);
    rig_launch(rig.queue, clCloneKernel(all[1], NULL), NULL, NULL);
    succeed(clFinish(rig.queue));
}

static void case_sub_device(char **words)
{
    struct rig rig = rig_open(0);
    rig_tick(&rig, 1);
    const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
    succeed(clCreateSubDevices(rig.device, one_unit, 1, &rig.device, NULL));
    rig.context = clCreateContext(NULL, 1, &rig.device, NULL, NULL, NULL);
    const char *source = "kernel void part(global int *n) { *n = 1; }";
    rig.program = clCreateProgramWithSource(rig.context, 1, &source, NULL, NULL);
    succeed(clBuildProgram(rig.program, 0, NULL, "", NULL, NULL));
    rig.queue = rig_queue(&rig, 0);
    rig.buffer = rig_buffer(&rig, RIG_BYTES);
    rig.tick = rig_kernel(&rig, "part");
    rig_tick(&rig, 1);
}

static void print_view(const struct rig *rig, cl_command_queue queue)
{
    cl_command_queue_properties flags = 0;
    cl_queue_properties list[8] = {0};
    size_t size = 0;
    printf("%d ", clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    printf("%d ", clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
    printf("flags %" PRIu64 ", list of %zu: %" PRIu64 " %" PRIu64, flags, size, list[0], list[1]);

    cl_event gate = clCreateUserEvent(rig->context, NULL), event;
    rig_launch(queue, rig->tick, gate, &event);
    cl_uint references = 0;
    succeed(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL));
    printf(", references in flight %u", references);
    succeed(clSetUserEventStatus(gate, CL_COMPLETE));
    succeed(clFinish(queue));
    clock_sleep(30 * NS_PER_MS); /* PoCL lets go of a command after it has woken the waiter */
    succeed(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL));
    printf(" and after %u", references);

    rig_launch(queue, rig->tick, NULL, NULL);
    succeed(clFinish(queue));
    clock_sleep(30 * NS_PER_MS);
    succeed(clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof references, &references, NULL));
    printf(", the queue's %u", references);
    succeed(clReleaseCommandQueue(queue));
    cl_ulong time;
    printf(", times %d\n",
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    succeed(clReleaseEvent(event));
    succeed(clReleaseEvent(gate));
}

/* Prints all that a program could notice of a profiler. */
static void case_view(char **words)
{
    const struct rig rig = rig_open(0);
    const cl_queue_properties lists[][3] = {{0},
                                            {CL_QUEUE_PROPERTIES, 0},
                                            {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE},
                                            {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE}};
    print_view(&rig, rig_queue(&rig, 0));
    print_view(&rig, rig_queue(&rig, CL_QUEUE_PROFILING_ENABLE));
    print_view(&rig, clCreateCommandQueueWithProperties(rig.context, rig.device, NULL, NULL));
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        print_view(&rig, clCreateCommandQueueWithProperties(rig.context, rig.device, lists[i], NULL));

    cl_int status;
    const size_t items = 1;
    require(!clCreateCommandQueue(rig.context, rig.device, 1 << 20, &status));
    printf("%d", status);
    require(!clCreateCommandQueueWithProperties(rig.context, rig.device, (cl_queue_properties[]){7, 7, 0},
                                                &status));
    printf(" %d", status);
    require(!clCreateBuffer(rig.context, 0, 0, NULL, &status));
    printf(" %d", status);
    printf(" %d", clEnqueueNDRangeKernel(NULL, rig.tick, 1, NULL, &items, NULL, 0, NULL, NULL));
    printf(" %d", clEnqueueNDRangeKernel(rig.queue, rig.tick, 9, NULL, &items, NULL, 0, NULL, NULL));
    printf(" %d", clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, RIG_BYTES, 4, &status, 0, NULL, NULL));
    printf(" %d\n", clEnqueueCopyBufferRect(rig.queue, rig.buffer, rig.buffer, NULL, NULL, NULL, 0, 0, 0, 0,
                                            0, NULL, NULL));
}

static void *tick_on_two_queues(void *shared)
{
    const struct rig *rig = shared;
    cl_command_queue own = rig_queue(rig, 0);
    for (int i = 0; i < 500; i++) {
        rig_launch(own, rig->tick, NULL, NULL);
        rig_launch(rig->queue, rig->tick, NULL, NULL);
    }
    succeed(clFinish(own));
    succeed(clReleaseCommandQueue(own));
    return NULL;
}

static void case_threads(char **words)
{
    struct rig rig = rig_open(0);
    pthread_t threads[12];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        require(!pthread_create(&threads[i], NULL, tick_on_two_queues, &rig));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    succeed(clFinish(rig.queue));
}

static void case_failure(char **words)
{
    const struct rig rig = rig_open(0);
    cl_event gate = clCreateUserEvent(rig.context, NULL), doomed;
    rig_launch(rig_queue(&rig, 0), rig_kernel(&rig, "tock"), gate, &doomed);
    succeed(clSetUserEventStatus(gate, -1));
    printf("%d\n", clWaitForEvents(1, &doomed));
    rig_tick(&rig, 3);
}

/* The ranges have closed before any kernel runs. */
static void case_ranges(char **words)
{
    const struct rig rig = rig_open(0);
    cl_event gate = clCreateUserEvent(rig.context, NULL);
    roctxRangePush("outer");
    rig_launch(rig.queue, rig.tick, gate, NULL);
    roctxRangePush("inner");
    rig_launch(rig.queue, rig_kernel(&rig, "tock"), NULL, NULL);
    rig_launch(rig.queue, rig.tick, NULL, NULL);
    roctxRangePop();
    roctxRangePop();
    rig_launch(rig.queue, rig.tick, NULL, NULL);
    succeed(clSetUserEventStatus(gate, CL_COMPLETE));
    roctxRangePush("waiting");
    succeed(clFinish(rig.queue));
    roctxRangePop();
}

/* CYCLES: a tick while recording, and a tock while paused that waits for it on another queue. */
static void case_pauses(char **words)
{
    const struct rig rig = rig_open(0);
    cl_command_queue other = rig_queue(&rig, 0);
    cl_kernel tock = rig_kernel(&rig, "tock");
    for (long i = 1; i <= number(words[0]); i++) {
        cl_event ticked;
        rig_launch(rig.queue, rig.tick, NULL, &ticked);
        roctxProfilerPause(0);
        rig_launch(other, tock, ticked, NULL);
        succeed(clReleaseEvent(ticked));
        if (i % 100 == 0)
            succeed(clFinish(other));
        roctxProfilerResume(0);
    }
    succeed(clFinish(other));
}

/* For each kernel, prints our clock before its launch and after its wait, and the driver's duration. */
static void case_clock(char **words)
{
    const struct rig rig = rig_open(CL_QUEUE_PROFILING_ENABLE);
    for (int i = 0; i < 300; i++) {
        cl_event event;
        const uint64_t before = clock_now();
        rig_launch(rig.queue, rig.tick, NULL, &event);
        succeed(i % 2 ? clFinish(rig.queue) : clWaitForEvents(1, &event));
        const uint64_t after = clock_now();
        cl_ulong start, end;
        succeed(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        succeed(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        succeed(clReleaseEvent(event));
        printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", before, after, end - start);
        clock_sleep(2 * NS_PER_MS);
    }
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(char **words);
    } cases[] = {
        {"ticks", case_ticks},
        {"shapes", case_shapes},
        {"short_lives", case_short_lives},
        {"sub_device", case_sub_device},
        {"view", case_view},
        {"threads", case_threads},
        {"failure", case_failure},
        {"ranges", case_ranges},
        {"pauses", case_pauses},
        {"clock", case_clock},
        {"buffers", case_buffers},
        {"images", case_images},
        {"svm", case_svm},
        {"end", case_end},
        {"workers", case_workers},
        {"fork_storm", case_fork_storm},
    };
    for (size_t i = 0; count > 1 && i < COUNT_OF(cases); i++)
        if (!strcmp(words[1], cases[i].name)) {
            cases[i].run(words + 2);
            return 0;
        }
    return 2;
}
