#include "backends/cuda/cupti_rest.h"

#include "backends/cuda/cupti_calls.h"
#include "backends/cuda/cupti_work.h"
#include "backends/events.h"
#include "base/clock.h"

#include <pthread.h>
#include <stdatomic.h>

#define PATIENCE (200 * NS_PER_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool resting = true;
static _Atomic uint64_t last_heard;

static bool anyone_listens(void)
{
    static const enum domain domains[] = {DOMAIN_KERNEL_DISPATCH, DOMAIN_MEMORY_COPY, DOMAIN_MEMORY_SET,
                                          DOMAIN_CUDA_DRIVER_API, DOMAIN_CUDA_RUNTIME_API};
    for (size_t i = 0; i < COUNT_OF(domains); i++) {
        if (sdk_listening(domains[i]))
            return true;
    }
    return false;
}

void cuda_rest_if_unheard(void)
{
    if (anyone_listens())
        cuda_wake(); /* its context may have started as CUDA did, too early to wake anything */
    if (resting || last_heard + PATIENCE > clock_now())
        return;
    pthread_mutex_lock(&lock);
    resting = true; /* before looking again, as cuda_wake stores and looks in the other order */
    if (last_heard + PATIENCE > clock_now())
        resting = false;
    else
        cuda_work_disable_kernels();
    pthread_mutex_unlock(&lock);
}

void cuda_wake(void)
{
    last_heard = clock_now();
    if (!resting)
        return;
    pthread_mutex_lock(&lock);
    if (resting) {
        cuda_calls_follow(); /* first, so that no work lacks a ticket */
        cuda_work_enable();
        last_heard = clock_now();
        resting = false;
    }
    pthread_mutex_unlock(&lock);
}
