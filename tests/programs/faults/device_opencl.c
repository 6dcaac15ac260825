#include "../opencl/rig.h"
#include "device.h"

static struct rig rig;

void device_open(void)
{
    rig = rig_open(0);
}

void device_launch(void)
{
    rig_launch(rig.queue, rig.tick, NULL, NULL);
}

void device_wait(void)
{
    succeed(clFinish(rig.queue));
}
