/* Where a device's sampler listens: in a folder that only this user can enter. */
#pragma once

#include "base/error.h"

#include <rocprofiler-sdk/agent.h>

#include <sys/types.h>
#include <sys/un.h>

/* Names a folder to use in place of /tmp/wavetap-UID. */
#define SAMPLER_FOLDER_VARIABLE "WAVETAP_SAMPLER_DIR"

struct sampler_address {
    struct sockaddr_un socket;
    char lock_path[sizeof(struct sockaddr_un) + sizeof ".lock"];
};

/* `process` is device_options'. */
int sampler_address_find(const rocprofiler_agent_v0_t *agent, pid_t process, struct sampler_address *address,
                         struct error *error);

/* A client holds this while it connects or starts a server, and a server while it ends. So a client never
 * finds a server that is leaving, nor starts one before the last has let go of the device.
 * Gives a descriptor to close. */
int sampler_address_lock(const struct sampler_address *address, struct error *error);
