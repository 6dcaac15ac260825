/* One OpenCL device, ready to run the tests' kernels. RIG_PLATFORM picks a platform by part of its name. */
#pragma once

#include "backends/opencl/opencl.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define require(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(99)))
#define succeed(call) require((call) == CL_SUCCESS)

enum { RIG_ITEMS = 64, RIG_BYTES = 4096 };

struct rig {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_mem buffer;
    cl_kernel tick; /* adds 1 to the buffer's first int */
};

struct rig rig_open(cl_command_queue_properties flags);
void rig_close(const struct rig *rig);

cl_command_queue rig_queue(const struct rig *rig, cl_command_queue_properties flags);
cl_mem rig_buffer(const struct rig *rig, size_t bytes);

/* "tick", "tock", or "scratch", whose second argument is local memory. */
cl_kernel rig_kernel(const struct rig *rig, const char *name);

/* `after` and `event` may be NULL. */
void rig_launch(cl_command_queue queue, cl_kernel kernel, cl_event after, cl_event *event);

void rig_tick(const struct rig *rig, long count);
