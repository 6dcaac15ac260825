/* Requests to the kernel driver that ROCr does not make for us. They give 0 or an errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The driver goes by the number, and accepts arguments of another size than its own. */
int kfd_request(unsigned number, void *arguments, size_t size);

/* Keeps other profilers from a GPU's counters, and with `every_queue` has them count every process's waves.
 * EPERM wants CAP_PERFMON, EBUSY means another profiler, and ENOSYS a driver without the request. */
int kfd_lock_counters(uint32_t gpu_id, bool every_queue);

/* Without the lock it does nothing, and so shows whether locking would give EPERM or ENOSYS. */
int kfd_unlock_counters(uint32_t gpu_id);
