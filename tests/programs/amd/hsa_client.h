/* What a plain HSA program needs. It knows nothing of the simulator or of wavetap. */
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#define CHECK(call) status_check(call, #call)

struct machine {
    hsa_agent_t cpu, gpus[16];
    size_t gpu_count;
    hsa_amd_memory_pool_t host_pool;
};

/* A GPU with a queue, and with kernels.cl loaded. */
struct gpu {
    hsa_agent_t agent;
    hsa_amd_memory_pool_t pool;
    hsa_queue_t *queue;
    hsa_executable_t executable;
    void *arguments;
};

/* Ends the program unless the call succeeded. */
void status_check(hsa_status_t status, const char *call);

struct machine machine_start(void);
void *host_allocate(const struct machine *machine, const struct gpu *gpu, size_t size);

struct gpu gpu_open(const struct machine *machine, size_t index, uint32_t queue_size);
void gpu_close(struct gpu *gpu);

/* `name` is the symbol, such as "fill.kd". Workgroups have 64 work-items. */
hsa_kernel_dispatch_packet_t kernel_packet(const struct gpu *gpu, const char *name, uint32_t work_items);

/* Takes any kind of packet, and waits for room. */
void packet_submit(hsa_queue_t *queue, const void *packet);

/* Either signal may be none. */
void barrier_submit(hsa_queue_t *queue, hsa_signal_t awaited, hsa_signal_t completion);
void queue_finish(hsa_queue_t *queue);

hsa_signal_t signal_create(hsa_signal_value_t value);
void signal_wait(hsa_signal_t signal);
