/* Programs for `run --pmc`. Usage: counted_work CASE [ROUNDS] */
#include "known_faults.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGES = 1000 };

/* After one launch of touch with no pages: a touch and a tick each round, and one tock at the end. */
static void rounds_of_work(const struct rig *rig, long rounds)
{
    cl_kernel toucher = toucher_create(rig);
    for (long round = 0; round < rounds; round++) {
        roctxRangePushA(round % 2 ? "odd round" : "even round");
        roctxRangePushA("inner");
        toucher_launch(rig, toucher, rig->queue, PAGES, NULL);
        roctxRangePop();
        roctxRangePop();
        rig_tick(rig, 1);
    }
    int ticks;
    succeed(clEnqueueReadBuffer(rig->queue, rig->buffer, CL_TRUE, 0, sizeof ticks, &ticks, 0, NULL, NULL));
    rig_launch(rig->queue, rig_kernel(rig, "tock"), NULL, NULL);
    succeed(clFinish(rig->queue));
    printf("ticks=%d\n", ticks);
}

/* The first kernel waits for an event that is set only once the second has run. */
static void out_of_turn(const struct rig *rig, cl_command_queue first, cl_command_queue second)
{
    cl_event later = clCreateUserEvent(rig->context, NULL), ticked;
    toucher_launch(rig, toucher_create(rig), first, PAGES, later);
    rig_launch(second, rig->tick, NULL, &ticked);
    succeed(clWaitForEvents(1, &ticked));
    succeed(clSetUserEventStatus(later, CL_COMPLETE));
    succeed(clFinish(first));
}

static void two_queues(const struct rig *rig, long rounds)
{
    cl_kernel toucher = toucher_create(rig);
    cl_command_queue queues[] = {rig->queue, rig_queue(rig, 0)};
    for (long round = 0; round < rounds; round++)
        toucher_launch(rig, toucher, queues[round % 2], PAGES, NULL);
    succeed(clFinish(queues[0]));
    succeed(clFinish(queues[1]));
}

int main(int argc, char **argv)
{
    const char *name = argv[1];
    const long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (!strcmp(name, "forked")) {
        roctxMarkA("the recorder starts in the parent");
        if (fork())
            return wait(NULL) < 0;
    }
    const struct rig rig = rig_open(0);
    if (!strcmp(name, "closes_descriptors"))
        closefrom(STDERR_FILENO + 1);
    if (!strcmp(name, "out_of_turn")) {
        out_of_turn(&rig, rig.queue, rig_queue(&rig, 0));
    } else if (!strcmp(name, "out_of_order")) {
        cl_command_queue queue = rig_queue(&rig, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        out_of_turn(&rig, queue, queue);
    } else if (!strcmp(name, "two_queues")) {
        two_queues(&rig, rounds);
    } else if (!strcmp(name, "never_ready")) {
        rig_launch(rig.queue, rig.tick, clCreateUserEvent(rig.context, NULL), NULL);
    } else if (!strcmp(name, "bad_launch")) {
        require(clEnqueueNDRangeKernel(rig.queue, rig.tick, 1, NULL, &(size_t){7}, &(size_t){5}, 0, NULL,
                                       NULL) == CL_INVALID_WORK_GROUP_SIZE);
        rounds_of_work(&rig, rounds);
    } else {
        rounds_of_work(&rig, rounds);
    }
    return 0;
}
