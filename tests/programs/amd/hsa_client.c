#include "hsa_client.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    IN_ORDER = 1 << HSA_PACKET_HEADER_BARRIER |
               HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
               HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE
};

void status_check(hsa_status_t status, const char *call)
{
    if (status == HSA_STATUS_SUCCESS || status == HSA_STATUS_INFO_BREAK)
        return;
    fprintf(stderr, "%s gave %#x\n", call, status);
    exit(1);
}

static hsa_status_t agent_note(hsa_agent_t agent, void *data)
{
    struct machine *machine = data;
    hsa_device_type_t type;
    CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_CPU)
        machine->cpu = agent;
    else if (machine->gpu_count < sizeof machine->gpus / sizeof *machine->gpus)
        machine->gpus[machine->gpu_count++] = agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t first_pool_take(hsa_amd_memory_pool_t pool, void *found)
{
    *(hsa_amd_memory_pool_t *)found = pool;
    return HSA_STATUS_INFO_BREAK;
}

struct machine machine_start(void)
{
    struct machine machine = {0};
    CHECK(hsa_init());
    CHECK(hsa_iterate_agents(agent_note, &machine));
    CHECK(hsa_amd_agent_iterate_memory_pools(machine.cpu, first_pool_take, &machine.host_pool));
    return machine;
}

void *host_allocate(const struct machine *machine, const struct gpu *gpu, size_t size)
{
    void *memory;
    CHECK(hsa_amd_memory_pool_allocate(machine->host_pool, size, 0, &memory));
    CHECK(hsa_amd_agents_allow_access(1, &gpu->agent, NULL, memory));
    return memory;
}

static hsa_executable_t kernels_load(hsa_agent_t agent)
{
    char architecture[64], path[PATH_MAX];
    CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_NAME, architecture));
    snprintf(path, sizeof path, "%s/kernels-%s.hsaco", CODE_OBJECT_FOLDER, architecture);
    hsa_code_object_reader_t reader;
    hsa_executable_t executable;
    CHECK(hsa_code_object_reader_create_from_file(open(path, O_RDONLY | O_CLOEXEC), &reader));
    CHECK(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL,
                                    &executable));
    CHECK(hsa_executable_load_agent_code_object(executable, agent, reader, NULL, NULL));
    CHECK(hsa_executable_freeze(executable, NULL));
    return executable;
}

struct gpu gpu_open(const struct machine *machine, size_t index, uint32_t queue_size)
{
    struct gpu gpu = {.agent = machine->gpus[index]};
    CHECK(hsa_amd_agent_iterate_memory_pools(gpu.agent, first_pool_take, &gpu.pool));
    CHECK(hsa_queue_create(gpu.agent, queue_size, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX, UINT32_MAX,
                           &gpu.queue));
    gpu.executable = kernels_load(gpu.agent);
    gpu.arguments = host_allocate(machine, &gpu, 512);
    return gpu;
}

void gpu_close(struct gpu *gpu)
{
    CHECK(hsa_queue_destroy(gpu->queue));
    CHECK(hsa_executable_destroy(gpu->executable));
    CHECK(hsa_amd_memory_pool_free(gpu->arguments));
}

hsa_kernel_dispatch_packet_t kernel_packet(const struct gpu *gpu, const char *name, uint32_t work_items)
{
    hsa_kernel_dispatch_packet_t packet = {
        .header = HSA_PACKET_TYPE_KERNEL_DISPATCH | IN_ORDER,
        .setup = 1,
        .workgroup_size_x = 64,
        .workgroup_size_y = 1,
        .workgroup_size_z = 1,
        .grid_size_x = work_items,
        .grid_size_y = 1,
        .grid_size_z = 1,
        .kernarg_address = gpu->arguments,
    };
    hsa_executable_symbol_t symbol;
    CHECK(hsa_executable_get_symbol_by_name(gpu->executable, name, &gpu->agent, &symbol));
    CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                         &packet.kernel_object));
    CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE,
                                         &packet.group_segment_size));
    CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE,
                                         &packet.private_segment_size));
    return packet;
}

void packet_submit(hsa_queue_t *queue, const void *packet)
{
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size)
        sched_yield();
    uint32_t words[16], *slot = (uint32_t *)queue->base_address + index % queue->size * 16;
    memcpy(words, packet, sizeof words);
    memcpy(slot + 1, words + 1, sizeof words - sizeof *words);
    __atomic_store_n(slot, words[0], __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
}

void barrier_submit(hsa_queue_t *queue, hsa_signal_t awaited, hsa_signal_t completion)
{
    packet_submit(queue, &(hsa_barrier_and_packet_t){.header = HSA_PACKET_TYPE_BARRIER_AND | IN_ORDER,
                                                     .dep_signal = {awaited},
                                                     .completion_signal = completion});
}

void queue_finish(hsa_queue_t *queue)
{
    const hsa_signal_t done = signal_create(1);
    barrier_submit(queue, (hsa_signal_t){0}, done);
    signal_wait(done);
    CHECK(hsa_signal_destroy(done));
}

hsa_signal_t signal_create(hsa_signal_value_t value)
{
    hsa_signal_t signal;
    CHECK(hsa_signal_create(value, 0, NULL, &signal));
    return signal;
}

void signal_wait(hsa_signal_t signal)
{
    while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED))
        continue;
}
