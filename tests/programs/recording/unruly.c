/* Makes ranges while doing what real programs do to a profiler. Usage: unruly CASE [COUNT [FILE]] */
#include <rocprofiler-sdk-roctx/roctx.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static long count;
static char **words;

static void ranges(const char *name, long how_many)
{
    for (long i = 0; i < how_many; i++) {
        errno = EDOM;
        roctxRangePushA(name);
        roctxRangePop();
        if (errno != EDOM)
            abort();
    }
}

static void plain(void)
{
    ranges("work", count);
    puts("done");
}

static void aborts(void)
{
    ranges("work", count);
    roctxRangePushA("last");
    abort();
}

static void segfaults(void)
{
    ranges("work", count);
    roctxRangePushA("last");
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
}

static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void reraises(void)
{
    signal(SIGTERM, raise_again);
    ranges("work", count);
    roctxRangePushA("last");
    raise(SIGTERM);
}

static void exits_at_once(void)
{
    ranges("work", count);
    _exit(3);
}

static void exit_with_five(int number)
{
    _exit(5);
}

static void waits(void)
{
    signal(SIGUSR1, exit_with_five);
    ranges("work", count);
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

/* Each thread counts its finished ranges in FILE, which outlives a kill. */
static void *count_ranges_forever(void *finished)
{
    for (;;) {
        ranges("work", 1);
        ++*(volatile long *)finished;
    }
    return NULL;
}

static void endless(void)
{
    long *finished = mmap(NULL, 2 * sizeof(long), PROT_WRITE, MAP_SHARED, open(words[3], O_RDWR), 0);
    pthread_create(&(pthread_t){0}, NULL, count_ranges_forever, &finished[1]);
    count_ranges_forever(&finished[0]);
}

static void *visit_briefly(void *unused)
{
    dlclose(dlopen("libm.so.6", RTLD_NOW));
    ranges("work", 10);
    return NULL;
}

static void churns(void)
{
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, visit_briefly, NULL);
        pthread_join(thread, NULL);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

static void daemonizes(void)
{
    ranges("work", count);
    closefrom(0);
    if (chdir("/") < 0 || clearenv() != 0)
        abort();
    ranges("work", count);
    if (open("/dev/null", O_RDONLY) != 0)
        abort();
}

static void reuses_names(void)
{
    char name[32];
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "name %ld", i % 3);
        roctxRangePushA(name);
        strcpy(name, "overwritten");
        roctxRangePop();
    }
}

static void mark_in_handler(int number)
{
    static long handled;
    roctxMarkA("signal");
    if (++handled == count) {
        dprintf(STDOUT_FILENO, "%ld\n", handled);
        _exit(0);
    }
}

static void marks_in_signals(void)
{
    ranges("work", 1);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = mark_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (;;)
        ranges("work", 1);
}

static void has_children(void)
{
    char *again[] = {words[0], "plain", words[2], NULL};
    pid_t child;
    roctxRangePushA("parent");
    if (fork() == 0) {
        ranges("work", count);
        exit(0);
    }
    posix_spawn(&child, words[0], NULL, NULL, again, (char *[]){NULL});
    posix_spawn(&child, words[0], NULL, NULL, again, (char *[]){"WAVETAP_FOLLOW=", NULL});
    while (wait(NULL) > 0)
        ;
    execl("/no/such/program", "none", NULL);
    roctxRangePop();
    execve(words[0], again, (char *[]){NULL});
}

static void leaves_a_child(void)
{
    int ready[2];
    if (pipe(ready) < 0)
        abort();
    const pid_t child = fork();
    if (child == 0) {
        ranges("work", count);
        closefrom(0);
        sleep(60);
    } else if (close(ready[1]) == 0 && read(ready[0], &(char){0}, 1) == 0) {
        printf("%d\n", child);
    }
}

static void pauses(void)
{
    for (long i = 0; i < count; i++) {
        ranges("before", 1);
        roctxProfilerPause(0);
        ranges("paused", 1);
        roctxProfilerResume(0);
        ranges("after", 1);
    }
}

/* For each line of input "NAME COUNT", makes those ranges and answers. The line "fork" goes on in a child. */
static void obeys(void)
{
    char line[64];
    setvbuf(stdin, NULL, _IONBF, 0);
    roctxRangePushA("job");
    for (puts("ready"); fflush(stdout) == 0 && fgets(line, sizeof line, stdin); puts("ready")) {
        char *number = strchr(line, ' ');
        if (number) {
            *number++ = '\0';
            ranges(line, strtol(number, NULL, 10));
        } else if (fork() != 0) {
            wait(NULL);
            break;
        }
    }
    roctxRangePop();
}

#define CASE(name)  \
    {               \
#name, name \
    }
static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {CASE(plain),          CASE(aborts),           CASE(segfaults),
             CASE(reraises),       CASE(exits_at_once),    CASE(waits),
             CASE(endless),        CASE(churns),           CASE(daemonizes),
             CASE(reuses_names),   CASE(marks_in_signals), CASE(has_children),
             CASE(leaves_a_child), CASE(pauses),           CASE(obeys)};

int main(int argc, char **argv)
{
    words = argv;
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 10;
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
