/* A kernel whose count is known on paper: it touches pages that nothing has touched before. */
#pragma once

#include "../opencl/rig.h"

/* The runtime's own threads may fault a few times more. */
enum { FAULT_SLACK = 60 };

/* Has been run once, so that it is compiled and loaded. */
cl_kernel toucher_create(const struct rig *rig);

/* The grid is the same whatever the number of pages. `after` may be NULL. */
void toucher_launch(const struct rig *rig, cl_kernel toucher, cl_command_queue queue, cl_uint pages,
                    cl_event after);
