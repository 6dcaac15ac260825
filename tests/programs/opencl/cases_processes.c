/* The ways in which processes begin and end. */
#include "cases.h"

#include "base/clock.h"

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SELF "/proc/self/exe"

static void *open_soon(void *gate)
{
    clock_sleep(20 * NS_PER_MS);
    succeed(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

/* HOW STATE: ends after 10 ticks that have finished unwatched. Two tocks are then "absent", "stuck" behind
 * an event that never completes, or "late" behind one that soon does. */
void case_end(char **words)
{
    const char *how = words[0], *state = words[1];
    const struct rig rig = rig_open(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = clCreateUserEvent(rig.context, NULL), ticks[10];
    cl_kernel tock = rig_kernel(&rig, "tock");
    rig_launch(rig.queue, tock, NULL, NULL); /* so that it has been compiled */
    succeed(clFinish(rig.queue));
    for (int i = 0; i < 2 && strcmp(state, "absent") != 0; i++)
        rig_launch(rig.queue, tock, gate, NULL);
    for (int i = 0; i < 10; i++)
        rig_launch(rig.queue, rig.tick, NULL, &ticks[i]);
    succeed(clFlush(rig.queue));
    for (int i = 0; i < 10; i++)
        for (cl_int status = CL_QUEUED; status != CL_COMPLETE; clock_sleep(NS_PER_MS))
            succeed(
                clGetEventInfo(ticks[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));

    pthread_t opener;
    if (!strcmp(state, "late"))
        require(!pthread_create(&opener, NULL, open_soon, gate));
    if (!strcmp(how, "_exit"))
        _exit(0);
    if (!strcmp(how, "exec"))
        execl(SELF, "opencl_cases", "ticks", "5", "0", NULL);
    if (!strcmp(how, "kill")) {
        clock_sleep(NS_PER_SECOND);
        raise(SIGKILL);
    }
}

static void await_success(pid_t child)
{
    int status;
    require(waitpid(child, &status, 0) == child && status == 0);
}

/* Workers launch 1, 20 and 300 kernels, and their parent none. */
void case_workers(char **words)
{
    const pid_t forked = fork();
    if (!forked) {
        const struct rig rig = rig_open(0);
        rig_tick(&rig, 1);
        _exit(0);
    }
    pid_t spawned;
    require(!posix_spawn(&spawned, SELF, NULL, NULL, (char *[]){"opencl_cases", "ticks", "20", "0", NULL},
                         environ));
    const pid_t replaced = fork();
    if (!replaced) {
        execl(SELF, "opencl_cases", "ticks", "300", "0", NULL);
        _exit(1);
    }
    await_success(forked);
    await_success(spawned);
    await_success(replaced);
}

static atomic_bool forks_done;
static atomic_long ticked;

static void *tick_until_done(void *rig)
{
    for (; !forks_done; ticked += 50)
        rig_tick(rig, 50);
    return NULL;
}

/* Forks while two threads launch, and prints how many kernels they did. */
void case_fork_storm(char **words)
{
    struct rig rig = rig_open(0);
    rig_tick(&rig, 1);
    ticked = 1;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        require(!pthread_create(&threads[i], NULL, tick_until_done, &rig));
    for (int i = 0; i < 20; i++) {
        const pid_t child = fork();
        if (!child)
            _exit(0);
        await_success(child);
    }
    forks_done = true;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", (long)ticked);
}
