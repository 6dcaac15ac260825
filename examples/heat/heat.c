/* Cools a square plate whose edges are held at zero, by the heat equation, on the first OpenCL device.
 *
 *     wavetap run -- heat [--watch]
 *
 * The plate starts as one half-wave of a sine each way. That shape only shrinks, by a known factor each step,
 * so the result can be checked. --watch also checks the heat after every step: docs/tutorial.md finds the
 * cost. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <rocprofiler-sdk-roctx/roctx.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 1024, ROUNDS = 10, STEPS_PER_ROUND = 100 };
static const float diffusivity = 0.2f;

#define SOURCE(...) #__VA_ARGS__
static const char *source = SOURCE(
    kernel void diffuse(global const float *now, global float *next, float diffusivity) {
        const size_t side = get_global_size(0) + 2, i = get_global_id(1) * side + get_global_id(0);
        const float around = now[i - 1] + now[i + 1] + now[i - side] + now[i + side];
        next[i] = now[i] + diffusivity * (around - 4 * now[i]);
    }

    kernel void sum_rows(global const float *plate, global float *sums) {
        const size_t side = get_global_size(0), row = get_global_id(0);
        float sum = 0;
        for (size_t column = 0; column < side; column++)
            sum += plate[row * side + column];
        sums[row] = sum;
    });

enum { EDGED = SIDE + 2 }; /* the plate with its edges */
static float plate[EDGED][EDGED];

struct solver {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel diffuse, sum_rows;
    cl_mem now, next, sums;
};

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "heat: %s: OpenCL error %d\n", what, status);
        exit(EXIT_FAILURE);
    }
}

static cl_kernel kernel_create(cl_program program, const char *name)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, name);
    return kernel;
}

static cl_mem buffer_create(cl_context context, size_t bytes)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    check(status, "allocating");
    return buffer;
}

static void solver_open(struct solver *solver)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    solver->context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating a context");
    solver->queue = clCreateCommandQueue(solver->context, device, 0, &status);
    check(status, "creating a queue");
    solver->program = clCreateProgramWithSource(solver->context, 1, &source, NULL, &status);
    check(status, "creating the program");
    check(clBuildProgram(solver->program, 1, &device, "", NULL, NULL), "compiling");
    solver->diffuse = kernel_create(solver->program, "diffuse");
    solver->sum_rows = kernel_create(solver->program, "sum_rows");
    solver->now = buffer_create(solver->context, sizeof plate);
    solver->next = buffer_create(solver->context, sizeof plate);
    solver->sums = buffer_create(solver->context, sizeof plate[0]);
}

static void solver_close(const struct solver *solver)
{
    clReleaseMemObject(solver->sums);
    clReleaseMemObject(solver->next);
    clReleaseMemObject(solver->now);
    clReleaseKernel(solver->sum_rows);
    clReleaseKernel(solver->diffuse);
    clReleaseProgram(solver->program);
    clReleaseCommandQueue(solver->queue);
    clReleaseContext(solver->context);
}

static void solver_upload(const struct solver *solver)
{
    const float zero = 0;
    check(
        clEnqueueFillBuffer(solver->queue, solver->next, &zero, sizeof zero, 0, sizeof plate, 0, NULL, NULL),
        "clearing");
    check(clEnqueueWriteBuffer(solver->queue, solver->now, CL_TRUE, 0, sizeof plate, plate, 0, NULL, NULL),
          "uploading");
}

static void solver_step(struct solver *solver)
{
    const size_t inside[] = {1, 1}, size[] = {SIDE, SIDE};
    cl_mem now = solver->now, next = solver->next;
    clSetKernelArg(solver->diffuse, 0, sizeof now, &now);
    clSetKernelArg(solver->diffuse, 1, sizeof next, &next);
    clSetKernelArg(solver->diffuse, 2, sizeof diffusivity, &diffusivity);
    check(clEnqueueNDRangeKernel(solver->queue, solver->diffuse, 2, inside, size, NULL, 0, NULL, NULL),
          "diffuse");
    solver->now = next;
    solver->next = now;
}

static double solver_total_heat(const struct solver *solver)
{
    const size_t rows = EDGED;
    float sums[EDGED];
    clSetKernelArg(solver->sum_rows, 0, sizeof solver->now, &solver->now);
    clSetKernelArg(solver->sum_rows, 1, sizeof solver->sums, &solver->sums);
    check(clEnqueueNDRangeKernel(solver->queue, solver->sum_rows, 1, NULL, &rows, NULL, 0, NULL, NULL),
          "sum_rows");
    check(clEnqueueReadBuffer(solver->queue, solver->sums, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL),
          "reading the sums");
    double total = 0;
    for (size_t row = 0; row < rows; row++)
        total += sums[row];
    return total;
}

static double half_wave(int position)
{
    return sin(M_PI * position / (SIDE + 1));
}

static double largest_error(int steps)
{
    const double shrinkage = pow(1 - 4 * diffusivity * (1 - cos(M_PI / (SIDE + 1))), steps);
    double largest = 0;
    for (int y = 1; y <= SIDE; y++)
        for (int x = 1; x <= SIDE; x++) {
            const double error = fabs(plate[y][x] - shrinkage * half_wave(y) * half_wave(x));
            largest = isnan(error) ? INFINITY : fmax(largest, error);
        }
    return largest;
}

int main(int argc, char **argv)
{
    const bool watches = argc > 1 && strcmp(argv[1], "--watch") == 0;
    struct solver solver;
    roctxRangePush("set up");
    for (int y = 1; y <= SIDE; y++)
        for (int x = 1; x <= SIDE; x++)
            plate[y][x] = (float)(half_wave(y) * half_wave(x));
    solver_open(&solver);
    solver_upload(&solver);
    roctxRangePop();

    for (int round = 1; round <= ROUNDS; round++) {
        roctxRangePush("advance");
        for (int step = 0; step < STEPS_PER_ROUND; step++) {
            solver_step(&solver);
            if (watches && !isfinite(solver_total_heat(&solver)))
                check(CL_INVALID_VALUE, "the heat has run away");
        }
        check(clFinish(solver.queue), "advancing");
        roctxRangePop();

        roctxRangePush("measure");
        printf("step %4d: total heat %.1f\n", round * STEPS_PER_ROUND, solver_total_heat(&solver));
        roctxRangePop();
    }

    roctxRangePush("verify");
    check(clEnqueueReadBuffer(solver.queue, solver.now, CL_TRUE, 0, sizeof plate, plate, 0, NULL, NULL),
          "downloading");
    const double error = largest_error(ROUNDS * STEPS_PER_ROUND);
    roctxRangePop();
    solver_close(&solver);

    printf("largest error %.1e: %s\n", error, error < 1e-4 ? "correct" : "WRONG");
    return error < 1e-4 ? EXIT_SUCCESS : EXIT_FAILURE;
}
