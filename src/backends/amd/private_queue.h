/* A queue of our own on each GPU, for what concerns the whole device. Both need profiling_lock. */
#pragma once

#include "backends/amd/aqlprofile.h"

/* Runs one packet, and waits for it. */
int private_queue_run(struct hsa_device *device, const struct packet *packet, struct error *error);

void private_queue_release(struct hsa_device *device);
