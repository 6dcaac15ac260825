/* A layer that gives the device a clock of its own: counted from 1970, and fast by SKEW_PPM parts per
 * million. SKEW_START, if set, is every command's start. */
#include "backends/opencl/opencl.h"

#include <CL/cl_layer.h>

#include <stdlib.h>

static const cl_icd_dispatch *below;
static cl_icd_dispatch layer;
static double drift;

static cl_int get_event_times(cl_event event, cl_profiling_info name, size_t size, void *value,
                              size_t *size_ret)
{
    const cl_int status = below->clGetEventProfilingInfo(event, name, size, value, size_ret);
    cl_ulong *time = value;
    if (status == CL_SUCCESS && time)
        *time += UINT64_C(1700000000000000000) + (cl_ulong)(cl_long)(drift * (double)*time);
    const char *start = getenv("SKEW_START");
    if (status == CL_SUCCESS && time && start && name == CL_PROFILING_COMMAND_START)
        *time = strtoull(start, NULL, 10);
    return status;
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    if (param_name != CL_LAYER_API_VERSION || !param_value)
        return CL_INVALID_VALUE;
    *(cl_layer_api_version *)param_value = CL_LAYER_API_VERSION_100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
                   const cl_icd_dispatch **layer_dispatch_ret)
{
    const char *ppm = getenv("SKEW_PPM");
    drift = ppm ? strtod(ppm, NULL) * 1e-6 : 0;
    below = target_dispatch;
    layer.clGetEventProfilingInfo = get_event_times;
    *num_entries_ret = sizeof layer / sizeof(void *);
    *layer_dispatch_ret = &layer;
    return CL_SUCCESS;
}
