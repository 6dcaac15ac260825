#include "device.h"
#include "hsa_client.h"

static struct gpu gpu;
static hsa_kernel_dispatch_packet_t packet;

void device_open(void)
{
    const struct machine machine = machine_start();
    gpu = gpu_open(&machine, 0, 64);
    packet = kernel_packet(&gpu, "fill.kd", 64);
}

void device_launch(void)
{
    packet_submit(gpu.queue, &packet);
}

void device_wait(void)
{
    queue_finish(gpu.queue);
}
