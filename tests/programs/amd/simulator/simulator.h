/* A stand-in for AMD's kernel driver and GPUs, preloaded under the unmodified ROCr and HIP runtimes.
 *
 * WAVETAP_KFD_TOPOLOGY names the folder that describes the GPUs (see ../topology.py). Each queue is a
 * thread. The runtimes' own copy and fill kernels are carried out; other kernels only take
 * SIMULATED_KERNEL_US microseconds. What hardware would fault on ends the process with FAULT_STATUS.
 *
 * Functions that serve an ioctl give 0 or a negative errno. */
#pragma once

#include "base/clock.h"
#include "base/macros.h"

#include <hsa/amd_hsa_signal.h>
#include <linux/kfd_ioctl.h>

#include <pthread.h>
#include <stdbool.h>

enum { MAX_GPUS = 64, FAULT_STATUS = 70 };

#define load_acquire(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
#define store_release(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)

static inline uint64_t join_words(const uint32_t *low_then_high)
{
    return low_then_high[0] | (uint64_t)low_then_high[1] << 32;
}

/* --- device.c --- */

struct device {
    int kfd_file, memory_file; /* sparse files that stand for /dev/kfd and the render nodes */
    uint32_t gpu_ids[MAX_GPUS], gpu_count;
    uint64_t kernel_ns;
};

const struct device *device_get(void);
const char *topology_folder(void);

/* The GPU's position in gpu_ids. */
unsigned gpu_index(uint32_t gpu_id);

/* 100 MHz, with an epoch of its own for each GPU. */
uint64_t gpu_clock(unsigned gpu);

_Noreturn PRINTF_LIKE(1) void fault(const char *format, ...);

/* --- driver.c --- */

int driver_ioctl(unsigned number, void *arguments);

/* --- memory.c --- */

enum access { READ, WRITE, EXECUTE };

/* Set while this thread allocates host memory that was not asked to be executable. */
extern _Thread_local bool memory_is_for_data;

int memory_allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *arguments);
int memory_free(uint64_t handle);
int memory_set_mapped(uint64_t handle, const uint32_t *gpu_ids, uint32_t count, bool mapped);

/* Where the CPU finds `size` bytes at a GPU's address. Faults unless that GPU may use them so. */
void *memory_reach(unsigned gpu, uint64_t address, uint64_t size, enum access access, const char *what);

/* The start of the allocation that holds an address. */
uint64_t memory_base(uint64_t address);

/* --- events.c --- */

int event_create(struct kfd_ioctl_create_event_args *arguments);
int event_destroy(uint32_t id);
int event_set(uint32_t id);
int event_reset(uint32_t id);
int events_wait(struct kfd_ioctl_wait_events_args *arguments);

/* --- queues.c, and the two kinds of queue in aql.c and sdma.c --- */

struct queue {
    bool used, stopping;
    unsigned gpu;
    uint64_t *doorbell, *read_index, *write_index;
    uint64_t announced; /* the write index when the doorbell last rang */
    char *ring;
    uint64_t ring_size;
    uint64_t pause_ns;
    bool (*step)(struct queue *queue);
    pthread_t thread;
};

int queue_create(struct kfd_ioctl_create_queue_args *arguments);
int queue_destroy(uint32_t id);

/* Sleeps, for longer each time. False once the queue is being destroyed. */
bool queue_pause(struct queue *queue);

/* Each carries out the packet at the read index. False if it is not ready. */
bool aql_step(struct queue *queue);
bool sdma_step(struct queue *queue);

/* --- kernels.c, pm4.c --- */

void kernel_run(unsigned gpu, const hsa_kernel_dispatch_packet_t *packet);

/* `fenced` says whether the AQL packet that carries the commands has its barrier bit. */
void pm4_run(unsigned gpu, const uint32_t *words, size_t count, bool fenced);
