/* Counts kernels on an OpenCL CPU device, as the process's perf events while each one runs.
 *
 * A kernel may wait for an event that the program sets later, so no call can block. Instead it is fenced in:
 *
 *     marker -> (its turn) start counting -> gate -> KERNEL -> stop counting -> gate -> barrier
 */
#pragma once

#include "backends/opencl/opencl_work.h"

struct fence;

/* NULL for a kernel that is not counted. Otherwise the kernel must be enqueued with fence_gate as its wait
 * list, and with an event. */
struct fence *fence_open(const struct work *work, cl_command_queue queue, cl_uint wait_count,
                         const cl_event *waits);
const cl_event *fence_gate(const struct fence *fence);

/* `kernel` is NULL if the driver refused it. */
void fence_close(struct fence *fence, cl_command_queue queue, cl_event kernel);

void opencl_forget_fences(void);
