/* OpenCL's devices as agents. The command links this without the SDK. */
#pragma once

#include "backends/agents.h"

struct _cl_icd_dispatch;
struct _cl_device_id;

/* For the command only, since it starts every driver: opens the loader, and adopts and binds every device.
 * Does nothing where there is no OpenCL. */
void opencl_discover_agents(void);

/* The same, through a loader that is already running. */
void opencl_adopt_devices(const struct _cl_icd_dispatch *cl);

/* A device's agent; a sub-device has its parent's. NULL if there is no room for another agent. */
const rocprofiler_agent_v0_t *opencl_device_agent(const struct _cl_icd_dispatch *cl,
                                                  struct _cl_device_id *device);
