/* Launches kernels while doing what real programs do to a profiler. Usage: faults_BACKEND CASE COUNT */
#include "base/clock.h"
#include "base/macros.h"
#include "device.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static long count;
static char **words;

static void work(long kernels)
{
    for (long i = 0; i < kernels; i++)
        device_launch();
    device_wait();
}

static void print_peak_memory(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

static void plain(void)
{
    device_open();
    char name[] = "work";
    roctxRangePushA(name);
    memset(name, '?', strlen(name));
    work(count);
    roctxRangePop();
}

static void exits_at_once(void)
{
    plain();
    _exit(3);
}

static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

/* Ends as the signal that it is sent makes it, though it takes SIGTERM only as a warning. */
static void waits(void)
{
    plain();
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, raise_again);
    signal(SIGABRT, SIG_DFL); /* PoCL's compiler takes these two */
    signal(SIGSEGV, SIG_DFL);
    printf("%d\n", getpid());
    fflush(stdout);
    clock_sleep(60 * NS_PER_SECOND);
}

static void await_success(pid_t child)
{
    int status;
    if (waitpid(child, &status, 0) != child || status)
        abort();
}

/* Each of three does COUNT kernels, and their parent none. */
static void has_workers(void)
{
    char *again[] = {words[0], "plain", words[2], NULL};
    pid_t children[3];
    if (!(children[0] = fork())) {
        plain();
        _exit(0);
    }
    if (!(children[1] = fork()))
        _exit(execv(words[0], again));
    posix_spawn(&children[2], words[0], NULL, NULL, again, environ);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        await_success(children[i]);
}

static atomic_bool forks_done;
static atomic_long launched;

static void *work_until_done(void *unused)
{
    do {
        work(10);
        launched += 10;
        clock_sleep(NS_PER_MS / 10);
    } while (!forks_done);
    return NULL;
}

/* Prints how many kernels two threads launched while COUNT children came, made a range and went. */
static void forks_while_launching(void)
{
    device_open();
    pthread_t threads[2];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, work_until_done, NULL);
    for (long i = 0; i < count; i++) {
        const pid_t child = fork();
        if (!child) {
            /* As if another thread had been inside dlopen, after which glibc aborts on the child's own. */
            ((struct r_debug *)dlsym(RTLD_DEFAULT, "_r_debug"))->r_state = RT_ADD;
            roctxRangePushA("child");
            _exit(roctxRangePop());
        }
        await_success(child);
    }
    forks_done = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", (long)launched);
}

static void leaves_a_child(void)
{
    int ready[2];
    if (pipe(ready) < 0)
        abort();
    const pid_t child = fork();
    if (!child) {
        plain();
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        close(ready[1]);
        clock_sleep(60 * NS_PER_SECOND);
    } else if (close(ready[1]) == 0 && read(ready[0], &(char){0}, 1) == 0) {
        printf("%d\n", child);
    }
}

static void *visit_briefly(void *unused)
{
    dlclose(dlopen("libresolv.so.2", RTLD_NOW));
    work(1);
    return NULL;
}

/* Prints the peak of memory after a tenth of the threads, and after all. */
static void churns(void)
{
    device_open();
    for (long i = 1; i <= count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, visit_briefly, NULL);
        pthread_join(thread, NULL);
        if (i == count / 10 || i == count)
            print_peak_memory();
    }
}

/* The runtime comes after the descriptors go, since it needs its own. */
static void daemonizes(void)
{
    roctxMarkA("before");
    closefrom(STDERR_FILENO + 1);
    if (chdir("/") < 0)
        abort();
    plain();
}

/* Each cycle leaves one kernel in flight as it pauses and one as it resumes. Prints peaks as `churns` does.
 */
static void pauses(void)
{
    device_open();
    for (long i = 1; i <= count; i++) {
        device_launch();
        roctxProfilerPause(0);
        device_launch();
        roctxProfilerResume(0);
        if (i % 100 == 0)
            device_wait();
        if (i == count / 10 || i == count)
            print_peak_memory();
    }
    device_wait();
}

/* Prints the times before each launch and after its wait. */
static void is_timed(void)
{
    device_open();
    for (long i = 0; i < count; i++) {
        const uint64_t before = clock_now();
        work(1);
        printf("%" PRIu64 " %" PRIu64 "\n", before, clock_now());
    }
}

/* Only once the runtime is up, since it may write files of its own. The log keeps the chunks that it has. */
static void meets_a_size_limit(void)
{
    device_open();
    work(1);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){3 << 16, 3 << 16});
    work(count - 1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"plain", plain},
        {"exits_at_once", exits_at_once},
        {"waits", waits},
        {"has_workers", has_workers},
        {"forks_while_launching", forks_while_launching},
        {"leaves_a_child", leaves_a_child},
        {"churns", churns},
        {"daemonizes", daemonizes},
        {"pauses", pauses},
        {"is_timed", is_timed},
        {"meets_a_size_limit", meets_a_size_limit},
    };
    words = argv;
    for (size_t i = 0; argc == 3 && i < COUNT_OF(cases); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            count = strtol(argv[2], NULL, 10);
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
