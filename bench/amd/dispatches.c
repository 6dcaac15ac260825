/* amd_dispatches bare|intercepted COUNT BATCH: prints the CPU nanoseconds that a dispatch costs the host,
 * and the allocations that it makes. Runs on the simulated driver, whose threads are left out. */
#include "hsa_client.h"

#include "base/clock.h"
#include "base/macros.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QUEUE_SIZE = 16384 }; /* as HIP's */
enum { INTERCEPT_CREATE_ENTRY = 37, INTERCEPT_REGISTER_ENTRY = 38 };

typedef void packet_writer(const void *packets, uint64_t count);

static _Atomic uint64_t allocations;

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

EXPORTED void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    allocations++;
    return __libc_calloc(nmemb, size);
}

static void pass_on(const void *packets, uint64_t count, uint64_t index, void *data, packet_writer *write)
{
    write(packets, count);
}

/* ROCr exports these two only through the table that it gives to tools. */
static hsa_queue_t *intercepted_queue(hsa_agent_t agent)
{
    void **amd_functions = *(void ***)dlsym(RTLD_DEFAULT, "simulator_amd_functions");
    __typeof__(hsa_queue_create) *create = amd_functions[INTERCEPT_CREATE_ENTRY];
    hsa_status_t (*add_handler)(hsa_queue_t *, __typeof__(pass_on) *, void *) =
        amd_functions[INTERCEPT_REGISTER_ENTRY];
    hsa_queue_t *queue;
    CHECK(create(agent, QUEUE_SIZE, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX, UINT32_MAX, &queue));
    CHECK(add_handler(queue, pass_on, NULL));
    return queue;
}

static uint64_t thread_time(const char *id)
{
    char path[PATH_MAX], name[32] = "";
    snprintf(path, sizeof path, "/proc/self/task/%s/comm", id);
    FILE *file = fopen(path, "r");
    const bool is_host = file && fgets(name, sizeof name, file) && strcmp(name, "simulated-gpu\n") != 0;
    if (file)
        fclose(file);
    return is_host ? clock_read((clockid_t)(~strtoul(id, NULL, 10) << 3 | 6))
                   : 0; /* that thread's CPU clock */
}

static uint64_t host_time(void)
{
    uint64_t total = 0;
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *entry; (entry = readdir(threads));)
        total += thread_time(entry->d_name);
    closedir(threads);
    return total;
}

/* Sleeps rather than waits, since ROCr would spin. */
static void batches_run(const struct gpu *gpu, long count, long batch)
{
    const hsa_kernel_dispatch_packet_t packet = kernel_packet(gpu, "fill.kd", 64);
    const hsa_signal_t done = signal_create(0);
    for (long submitted = 0; submitted < count; submitted += batch) {
        for (long i = 0; i < batch; i++)
            packet_submit(gpu->queue, &packet);
        hsa_signal_store_relaxed(done, 1);
        barrier_submit(gpu->queue, (hsa_signal_t){0}, done);
        while (hsa_signal_load_scacquire(done))
            clock_sleep(NS_PER_MS);
    }
    clock_sleep(250 * NS_PER_MS); /* for a profiler to finish with them */
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: amd_dispatches bare|intercepted COUNT BATCH\n", stderr);
        return 2;
    }
    const long count = strtol(argv[2], NULL, 10), batch = strtol(argv[3], NULL, 10);
    const struct machine machine = machine_start();
    struct gpu gpu = gpu_open(&machine, 0, QUEUE_SIZE);
    if (strcmp(argv[1], "intercepted") == 0)
        gpu.queue = intercepted_queue(gpu.agent);
    batches_run(&gpu, QUEUE_SIZE, batch);

    const uint64_t start = host_time(), allocations_before = allocations;
    batches_run(&gpu, count, batch);
    const uint64_t made = allocations - allocations_before;
    printf("%f %f\n", (double)(host_time() - start) / (double)count, (double)made / (double)count);
}
