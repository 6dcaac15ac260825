/* One thread for each queue, which works only as far as the doorbell has announced. */
#include "simulator.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

enum { MAX_QUEUES = 1024, DOORBELL_PAGE_OFFSET = 1 << 20, SHORT_PAUSE_NS = 20000, LONG_PAUSE_NS = 1000000 };
#define SILENT UINT64_MAX

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue queues[MAX_QUEUES];

bool queue_pause(struct queue *queue)
{
    clock_sleep(queue->pause_ns);
    if (queue->pause_ns < LONG_PAUSE_NS)
        queue->pause_ns += queue->pause_ns / 4;
    return !load_acquire(&queue->stopping);
}

static void *queue_serve(void *argument)
{
    struct queue *queue = argument;
    pthread_setname_np(pthread_self(), "simulated-gpu");
    while (!load_acquire(&queue->stopping)) {
        if (*queue->read_index < queue->announced && queue->step(queue))
            queue->pause_ns = SHORT_PAUSE_NS;
        else if (__atomic_exchange_n(queue->doorbell, SILENT, __ATOMIC_SEQ_CST) != SILENT)
            queue->announced = load_acquire(queue->write_index);
        else
            queue_pause(queue);
    }
    return NULL;
}

/* A free queue with its doorbell, or NULL. */
static struct queue *queue_claim(void)
{
    static uint64_t *doorbells;
    struct queue *queue = NULL;
    pthread_mutex_lock(&lock);
    if (!doorbells)
        doorbells = mmap(NULL, MAX_QUEUES * sizeof *doorbells, PROT_READ | PROT_WRITE, MAP_SHARED,
                         device_get()->kfd_file, DOORBELL_PAGE_OFFSET);
    for (size_t id = 0; id < MAX_QUEUES && !queue && doorbells != MAP_FAILED; id++)
        if (!queues[id].used) {
            queue = &queues[id];
            *queue = (struct queue){.used = true, .doorbell = &doorbells[id], .pause_ns = SHORT_PAUSE_NS};
            *queue->doorbell = SILENT;
        }
    pthread_mutex_unlock(&lock);
    return queue;
}

/* Hardware takes none of the program's signals. */
static int queue_start(struct queue *queue)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(&queue->thread, NULL, queue_serve, queue);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return -failure;
}

int queue_create(struct kfd_ioctl_create_queue_args *arguments)
{
    struct queue *queue = queue_claim();
    if (!queue)
        return -ENOMEM;
    const unsigned gpu = queue->gpu = gpu_index(arguments->gpu_id);
    queue->ring_size = arguments->ring_size;
    queue->ring = memory_reach(gpu, arguments->ring_base_address, queue->ring_size, READ, "a queue's ring");
    queue->read_index = memory_reach(gpu, arguments->read_pointer_address, 8, WRITE, "a read index");
    queue->write_index = memory_reach(gpu, arguments->write_pointer_address, 8, READ, "a write index");
    queue->step = arguments->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL ? aql_step : sdma_step;
    arguments->queue_id = queue->id = queue - queues;
    arguments->doorbell_offset = DOORBELL_PAGE_OFFSET + arguments->queue_id * sizeof *queue->doorbell;
    return queue_start(queue);
}

int queue_destroy(uint32_t id)
{
    if (id >= MAX_QUEUES || !queues[id].used)
        return -EINVAL;
    store_release(&queues[id].stopping, true);
    pthread_join(queues[id].thread, NULL);
    store_release(&queues[id].used, false);
    return 0;
}
