/* The driver's PC sampling, and the trap handler that fills ROCr's buffers. A kernel gives one sample for
 * each interval of its time, at its first four instruction words in turn. */
#include "simulator.h"

#include <errno.h>

enum { QUERY, CREATE, DESTROY, START, STOP };
enum { HOST_TRAP = 1, STOCHASTIC, MICROSECONDS = 0, CYCLES, POWER_OF_TWO = 1, FEATURE_VERSION = 1 << 16 | 3 };

struct offer {
    uint64_t interval, least, most, flags;
    uint32_t method, unit;
};

struct request {
    struct offer *offers;
    uint32_t count, operation, gpu_id, session, flags, feature_version;
};

struct sample {
    uint64_t address, exec_mask, unused[4], time, launch;
};

/* Two halves, which the GPU and ROCr take in turn. */
struct buffers {
    uint64_t claimed; /* the top bit says which half */
    uint32_t capacity, padding;
    struct {
        uint32_t written, watermark;
        amd_signal_t *filled;
    } halves[2];
    uint64_t reserved[2];
    struct sample samples[];
};

static struct sampler {
    uint64_t handler_memory, interval_us;
    bool is_on;
} samplers[MAX_GPUS];

int trap_handler_set(const struct kfd_ioctl_set_trap_handler_args *arguments)
{
    samplers[gpu_index(arguments->gpu_id)].handler_memory = arguments->tma_addr;
    return 0;
}

static int offers_list(struct request *request)
{
    static const struct offer offers[] = {{0, 1, UINT64_MAX, 0, HOST_TRAP, MICROSECONDS},
                                          {0, 256, UINT64_C(1) << 31, POWER_OF_TWO, STOCHASTIC, CYCLES}};
    const uint32_t room = request->offers ? request->count : 0;
    request->count = COUNT_OF(offers);
    request->feature_version = FEATURE_VERSION;
    for (uint32_t i = 0; i < room && i < request->count; i++)
        request->offers[i] = offers[i];
    return room && room < request->count ? -ENOSPC : 0;
}

int pc_sampling_request(void *arguments)
{
    struct request *request = arguments;
    struct sampler *sampler = &samplers[gpu_index(request->gpu_id)];
    if (request->operation == QUERY)
        return offers_list(request);
    if ((request->operation == CREATE) != !sampler->interval_us)
        return request->operation == CREATE ? -EEXIST : -EINVAL;
    pthread_mutex_lock(&hardware_lock);
    if (request->operation == CREATE || request->operation == DESTROY)
        sampler->interval_us = request->operation == CREATE ? request->offers->interval : 0;
    sampler->is_on = request->operation == START;
    pthread_mutex_unlock(&hardware_lock);
    request->session = 1;
    return 0;
}

static void sample_store(struct buffers *buffers, struct sample sample)
{
    const uint64_t claimed = buffers->claimed++, half = claimed >> 63, position = claimed & INT64_MAX;
    if (position >= buffers->capacity)
        return;
    buffers->samples[half * buffers->capacity + position] = sample;
    if (++buffers->halves[half].written == buffers->halves[half].watermark)
        signal_add(buffers->halves[half].filled, -1);
}

void pcs_take(const struct queue *queue, uint64_t entry)
{
    const struct sampler *sampler = &samplers[queue->gpu];
    const uint64_t doorbell = queue->id, slot = *queue->read_index % (queue->ring_size / 64);
    pthread_mutex_lock(&hardware_lock);
    for (uint64_t i = 0; sampler->is_on && i < device_get()->kernel_ns / 1000 / sampler->interval_us; i++) {
        const uint64_t *address =
            memory_reach(queue->gpu, sampler->handler_memory, 8, READ, "the trap handler's memory");
        sample_store(
            memory_reach(queue->gpu, *address, sizeof(struct buffers), WRITE, "a buffer of PC samples"),
            (struct sample){entry + i % 4 * 4, UINT64_MAX, .time = gpu_clock(queue->gpu),
                            doorbell << 32 | slot});
    }
    pthread_mutex_unlock(&hardware_lock);
}
