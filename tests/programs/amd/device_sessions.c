/* device_sessions: prints the waves that the v2 library's device session counts, after each of two kernels.
 */
#include "hsa_client.h"

#include <rocprofiler/v2/rocprofiler.h>

#include <assert.h>
#include <stdio.h>

int main(void)
{
    const struct machine machine = machine_start();
    struct gpu gpu = gpu_open(&machine, 0, 64);
    const hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpu, "fill.kd", 1024);
    rocprofiler_session_id_t session;
    assert(rocprofiler_initialize() == 0);
    assert(rocprofiler_device_profiling_session_create((const char *[]){"SQ_WAVES"}, 1, &session, 0, 0) == 0);
    assert(rocprofiler_device_profiling_session_start(session) == 0);
    for (int i = 0; i < 2; i++) {
        packet_submit(gpu.queue, &packet);
        queue_finish(gpu.queue);
        rocprofiler_device_profile_metric_t metric;
        assert(rocprofiler_device_profiling_session_poll(session, &metric) == 0);
        printf("%.0f\n", metric.value.value);
    }
    assert(rocprofiler_device_profiling_session_stop(session) == 0);
    assert(rocprofiler_device_profiling_session_destroy(session) == 0);
    gpu_close(&gpu);
    CHECK(hsa_shut_down());
}
