#include "backends/cpu/perf_events.h"

#include <dirent.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

struct event {
    const struct counter *counter;
    ARRAY(struct perf_probe) probes;
    unsigned users;
};

struct perf_events {
    pid_t process;
    ARRAY(struct event) list;
    size_t first_unmet_need; /* of descriptors; later needs are greater, as threads have started since */
    struct perf_events *next_kept;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct perf_events of_self;

/* --- One probe --- */

int perf_event_type(const char *block)
{
    static const char *const blocks[] = {[PERF_TYPE_HARDWARE] = "HARDWARE",
                                         [PERF_TYPE_SOFTWARE] = "SOFTWARE",
                                         [PERF_TYPE_HW_CACHE] = "CACHE",
                                         [PERF_TYPE_RAW] = "RAW"};
    for (size_t type = 0; type < COUNT_OF(blocks); type++)
        if (blocks[type] && !strcasecmp(blocks[type], block))
            return (int)type;
    return -1;
}

static bool happens_in_kernel(const struct counter *counter)
{
    return perf_event_type(counter->block) == PERF_TYPE_SOFTWARE &&
           (counter->event == PERF_COUNT_SW_CONTEXT_SWITCHES ||
            counter->event == PERF_COUNT_SW_CPU_MIGRATIONS);
}

static int open_descriptor(const struct counter *counter, pid_t thread, int processor, bool threads_only)
{
    struct perf_event_attr attributes = {
        .type = (uint32_t)perf_event_type(counter->block),
        .size = sizeof attributes,
        .config = counter->event,
        .pinned = 1, /* reading then fails, rather than give a part, if the event could not have a register */
        .disabled = 1,
        .inherit = thread != EVERY_PROCESS,
        .inherit_thread = threads_only,
        .exclude_hv = 1,
    };
    for (;;) {
        const int descriptor =
            (int)syscall(SYS_perf_event_open, &attributes, thread, processor, -1, PERF_FLAG_FD_CLOEXEC);
        if (descriptor >= 0)
            return descriptor;
        if (errno == EINVAL && attributes.inherit_thread) /* Linux before 5.13 */
            attributes.inherit_thread = 0;
        else if (errno == EACCES && !attributes.exclude_kernel && !happens_in_kernel(counter))
            attributes.exclude_kernel = 1;
        else
            return -1;
    }
}

bool perf_event_exists(const struct counter *counter)
{
    const int program_errno = errno, descriptor = open_descriptor(counter, 0, -1, false);
    const bool exists = descriptor >= 0 || errno == EACCES || errno == EPERM || errno == EMFILE;
    if (descriptor >= 0)
        close(descriptor);
    errno = program_errno;
    return exists;
}

struct perf_probe perf_probe_adopt(int descriptor, uint32_t instance)
{
    struct perf_probe probe = {descriptor, instance};
    ioctl(descriptor, PERF_EVENT_IOC_ID, &probe.id);
    return probe;
}

bool perf_probe_is_ours(const struct perf_probe *probe)
{
    uint64_t id;
    return ioctl(probe->descriptor, PERF_EVENT_IOC_ID, &id) == 0 && id == probe->id;
}

/* --- One event --- */

static void event_close(struct event *event)
{
    array_for_each(probe, &event->probes)
        if (perf_probe_is_ours(probe))
            close(probe->descriptor);
    array_free(&event->probes);
}

static void event_control(struct event *event, unsigned long request)
{
    array_for_each(probe, &event->probes)
        if (perf_probe_is_ours(probe))
            ioctl(probe->descriptor, request, 0);
}

static int explain_refusal(const struct counter *counter, pid_t process, struct error *error)
{
    if (errno != EACCES && errno != EPERM)
        return error_set_errno(error, "Linux will not count %s", counter->name);
    const int level = process == EVERY_PROCESS ? 0 : happens_in_kernel(counter) ? 1 : 2;
    error_format(
        error,
        "Linux refuses to count %s; run 'sysctl kernel.perf_event_paranoid=%d', or give the container "
        "CAP_PERFMON",
        counter->name, level);
    return DEVICE_DENIED;
}

static bool processor_is_online(int processor)
{
    char path[64];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology", processor);
    return sysconf(_SC_NPROCESSORS_CONF) == sysconf(_SC_NPROCESSORS_ONLN) || access(path, F_OK) == 0;
}

static int event_open_on(struct event *event, pid_t process, const thread_list *threads, int processor,
                         uint32_t instance, struct error *error)
{
    array_for_each(thread, threads) {
        const int descriptor = open_descriptor(event->counter, *thread, processor, process == 0);
        if (descriptor < 0 && errno == ESRCH)
            continue; /* it has just ended */
        if (descriptor < 0)
            return explain_refusal(event->counter, process, error);
        struct perf_probe *probe = array_push(&event->probes);
        if (!probe) {
            close(descriptor);
            return error_set(error, "out of memory");
        }
        *probe = perf_probe_adopt(descriptor, instance);
    }
    return 0;
}

int perf_list_threads(pid_t process, thread_list *threads, struct error *error)
{
    if (process == EVERY_PROCESS) {
        if (!array_push(threads))
            return error_set(error, "out of memory");
        threads->items[0] = EVERY_PROCESS;
        return 0;
    }
    char path[32] = "/proc/self/task";
    if (process)
        snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *folder = opendir(path);
    if (!folder)
        return error_set_errno(error, "cannot list %s", path);
    pid_t *thread = &process;
    for (const struct dirent *entry; thread && (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && (thread = array_push(threads)))
            *thread = (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(folder);
    return thread ? 0 : error_set(error, "out of memory");
}

int perf_check_room(size_t needed, struct error *error)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && needed > limit.rlim_cur / 2)
        return error_set(error, "the CPU's counters need %zu descriptors; raise 'ulimit -n' to %zu", needed,
                         2 * needed);
    return 0;
}

static int event_open(struct event *event, pid_t process, const thread_list *threads, size_t instance_count,
                      struct error *error)
{
    int status = 0;
    const long processors = sysconf(_SC_NPROCESSORS_CONF);
    uint32_t instance = 0;
    for (int processor = 0; status == 0 && processor < processors && instance < instance_count; processor++)
        if (processor_is_online(processor))
            status = event_open_on(event, process, threads, processor, instance++, error);
    if (status < 0)
        event_close(event);
    return status;
}

/* --- The events of a process --- */

static struct event *find_event(struct perf_events *events, const struct counter *counter)
{
    array_for_each(event, &events->list)
        if (event->counter == counter)
            return event;
    return NULL;
}

static int check_room(struct perf_events *events, size_t needed, struct error *error)
{
    array_for_each(event, &events->list)
        needed += event->probes.count;
    if (perf_check_room(needed, error) == 0)
        return 0;
    events->first_unmet_need = events->first_unmet_need ?: needed;
    perf_check_room(events->first_unmet_need, error); /* for its remedy, which is the smaller */
    return -1;
}

static int open_input(struct perf_events *events, const struct counter_input *input,
                      const thread_list *threads, struct error *error)
{
    struct event *event = array_push(&events->list);
    if (!event)
        return error_set(error, "out of memory");
    event->counter = input->counter;
    const int status = event_open(event, events->process, threads, input->instance_count, error);
    events->list.count -= status < 0;
    return status;
}

static int open_missing(struct perf_events *events, const struct counter_pass *pass, struct error *error)
{
    size_t instances = 0;
    for (size_t i = 0; i < pass->input_count; i++)
        instances += find_event(events, pass->inputs[i].counter) ? 0 : pass->inputs[i].instance_count;
    if (!instances)
        return 0;
    thread_list threads = {0};
    int status = perf_list_threads(events->process, &threads, error)
                     ?: check_room(events, instances * threads.count, error);
    for (size_t i = 0; status == 0 && i < pass->input_count; i++)
        if (!find_event(events, pass->inputs[i].counter))
            status = open_input(events, &pass->inputs[i], &threads, error);
    array_free(&threads);
    return status;
}

int perf_events_open(struct perf_events *events, const struct counter_pass *pass, struct error *error)
{
    pthread_mutex_lock(&lock);
    const int status = open_missing(events, pass, error);
    pthread_mutex_unlock(&lock);
    return status;
}

int perf_events_start(struct perf_events *events, const struct counter_pass *pass, struct error *error)
{
    pthread_mutex_lock(&lock);
    const int status = open_missing(events, pass, error);
    for (size_t i = 0; status == 0 && i < pass->input_count; i++) {
        struct event *event = find_event(events, pass->inputs[i].counter);
        if (event && !event->users++)
            event_control(event, PERF_EVENT_IOC_ENABLE);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void perf_events_stop(struct perf_events *events, const struct counter_pass *pass)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < pass->input_count; i++) {
        struct event *event = find_event(events, pass->inputs[i].counter);
        if (event && event->users && !--event->users)
            event_control(event, PERF_EVENT_IOC_DISABLE);
    }
    pthread_mutex_unlock(&lock);
}

static bool event_add(struct event *event, double sign, double *instances)
{
    array_for_each(probe, &event->probes) {
        uint64_t count;
        if (!perf_probe_is_ours(probe) || read(probe->descriptor, &count, sizeof count) != sizeof count)
            return false;
        instances[probe->instance] += sign * (double)count;
    }
    return true;
}

int perf_events_add(struct perf_events *events, const struct counter_pass *pass, double sign, double *raw,
                    struct error *error)
{
    bool ok = true;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; ok && i < pass->input_count; i++) {
        struct event *event = find_event(events, pass->inputs[i].counter);
        ok = event && event_add(event, sign, raw + pass->inputs[i].offset);
    }
    pthread_mutex_unlock(&lock);
    return ok ? 0
              : error_set(error,
                          "the CPU's counters were lost: the program closed their descriptors, or another "
                          "tool holds their registers");
}

struct perf_events *perf_events_take(pid_t process)
{
    static struct perf_events *kept;
    pthread_mutex_lock(&lock);
    struct perf_events *events = kept;
    while (events && events->process != process)
        events = events->next_kept;
    if (!events && (events = calloc(1, sizeof *events))) {
        *events = (struct perf_events){process, .next_kept = kept};
        kept = process == EVERY_PROCESS ? kept : events;
    }
    pthread_mutex_unlock(&lock);
    return events;
}

static void close_all(struct perf_events *events)
{
    array_for_each(event, &events->list)
        event_close(event);
    array_free(&events->list);
}

void perf_events_release(struct perf_events *events)
{
    if (!events || events->process != EVERY_PROCESS)
        return;
    close_all(events);
    free(events);
}

static void lock_for_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

/* The descriptors count the parent. */
static void forget_in_child(void)
{
    close_all(&of_self);
    pthread_mutex_unlock(&lock);
}

static void follow_forks(void)
{
    pthread_atfork(lock_for_fork, unlock_in_parent, forget_in_child);
}

struct perf_events *perf_events_of_self(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, follow_forks);
    return &of_self;
}
