/* The driver's lock on a card's counters. SIMULATED_PROFILER_ERRNO has it refuse, with that errno.
 * Its state is locks on bytes of the shared file, and so ends with the process. */
#include "simulator.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

enum { LOCK = 0, VERSION = 2 };
enum { FIRST_CARD_BYTE = MAX_GPUS }; /* before it, a byte for each GPU that counts every queue */

struct profiler_arguments {
    uint32_t operation, padding;
    union {
        struct {
            uint32_t gpu_id, locked, every_queue;
        };
        uint32_t version;
    };
};

static int holder, observer; /* a lock shows only through another descriptor than its own */

static void files_open(void)
{
    holder = shared_file_open();
    observer = shared_file_open();
}

static bool byte_control(const int *file, int command, struct flock *lock)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, files_open);
    return fcntl(*file, command, lock) == 0;
}

static bool byte_set(off_t byte, bool locked)
{
    return byte_control(&holder, F_OFD_SETLK, &(struct flock){locked ? F_WRLCK : F_UNLCK, SEEK_SET, byte, 1});
}

static bool byte_is_locked(const int *file, off_t byte)
{
    struct flock lock = {F_WRLCK, SEEK_SET, byte, 1};
    return byte_control(file, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static int lock_set(const struct profiler_arguments *request)
{
    const struct device *device = device_get();
    const unsigned gpu = gpu_index(request->gpu_id);
    const off_t card = FIRST_CARD_BYTE + device->gpus[gpu].card;
    const bool is_ours = byte_is_locked(&observer, card) && !byte_is_locked(&holder, card);
    if (is_ours == !!request->locked)
        return is_ours ? -EALREADY : -EINVAL;
    if (!byte_set(card, request->locked))
        return -EBUSY;
    byte_set(gpu, request->every_queue);
    return 0;
}

int profiler_request(void *arguments)
{
    struct profiler_arguments *request = arguments;
    const char *refusal = getenv("SIMULATED_PROFILER_ERRNO");
    if (request->operation == LOCK)
        return refusal ? -(int)strtol(refusal, NULL, 10) : lock_set(request);
    request->version = 1;
    return request->operation == VERSION ? 0 : -EINVAL;
}

bool profiler_counts_every_queue(unsigned gpu)
{
    return byte_is_locked(&observer, gpu);
}
