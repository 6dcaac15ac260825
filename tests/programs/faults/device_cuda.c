/* Plays the driver to the stand-in CUPTI. A kernel has ended by the time its launch returns. */
#include "../cuda/replay_cupti.h"
#include "base/clock.h"
#include "device.h"

enum { LAUNCH_NS = 4000 }; /* as long as a real one takes */

void device_open(void)
{
    replay_start_driver();
}

void device_launch(void)
{
    static _Atomic uint32_t last_correlation;
    CUpti_CallbackData call = {CUPTI_API_ENTER, "cuLaunchKernel", &(cuLaunchKernel_params){0},
                               &(CUresult){CUDA_SUCCESS}, .correlationId = ++last_correlation};
    replay_callback(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &call);
    CUpti_ActivityKernel9 kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    .name = "tick",
                                    .start = clock_now(),
                                    .correlationId = call.correlationId};
    while ((kernel.end = clock_now()) < kernel.start + LAUNCH_NS)
        continue;
    replay_record((CUpti_Activity *)&kernel, sizeof kernel, true);
    call.callbackSite = CUPTI_API_EXIT;
    replay_callback(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &call);
}

void device_wait(void)
{
}
