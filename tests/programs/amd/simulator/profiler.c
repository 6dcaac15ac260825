/* The driver's lock on a GPU's counters. SIMULATED_PROFILER_ERRNO has it refuse, with that errno. */
#include "simulator.h"

#include <errno.h>
#include <stdlib.h>

enum { LOCK = 0, VERSION = 2 };

struct profiler_arguments {
    uint32_t operation, padding;
    union {
        struct {
            uint32_t gpu_id, locked, every_queue;
        };
        uint32_t version;
    };
};

static bool counts_every_queue[MAX_GPUS];

int profiler_request(void *arguments)
{
    struct profiler_arguments *request = arguments;
    const char *refusal = getenv("SIMULATED_PROFILER_ERRNO");
    if (request->operation == VERSION)
        request->version = 1;
    else if (request->operation != LOCK)
        return -EINVAL;
    else if (refusal)
        return -(int)strtol(refusal, NULL, 10);
    else
        counts_every_queue[gpu_index(request->gpu_id)] = request->locked && request->every_queue;
    return 0;
}

bool profiler_counts_every_queue(unsigned gpu)
{
    return counts_every_queue[gpu];
}
