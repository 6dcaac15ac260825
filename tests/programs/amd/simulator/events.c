/* The driver's events, on which the runtime sleeps until a GPU interrupts. */
#include "simulator.h"

#include <errno.h>

/* Signal events have a slot in the event page, and so the low ids. */
enum { SIGNAL_EVENTS = KFD_SIGNAL_EVENT_LIMIT, MAX_EVENTS = 2 * SIGNAL_EVENTS };

static struct event {
    bool used, set, resets_itself;
    uint64_t age; /* counts the times it was set, so that no waiter misses one */
} events[MAX_EVENTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

int event_create(struct kfd_ioctl_create_event_args *arguments)
{
    const bool is_signal = arguments->event_type == KFD_IOC_EVENT_SIGNAL;
    const uint32_t end = is_signal ? SIGNAL_EVENTS : MAX_EVENTS;
    uint32_t id = is_signal ? 1 : SIGNAL_EVENTS;
    pthread_mutex_lock(&lock);
    while (id < end && events[id].used)
        id++;
    if (id < end)
        events[id] = (struct event){.used = true, .resets_itself = arguments->auto_reset, .age = 1};
    pthread_mutex_unlock(&lock);
    arguments->event_id = arguments->event_trigger_data = arguments->event_slot_index = id;
    arguments->event_page_offset = is_signal ? 4096 : 0;
    return id < end ? 0 : -ENOMEM;
}

static int event_change(uint32_t id, bool set, bool used)
{
    pthread_mutex_lock(&lock);
    const bool exists = id < MAX_EVENTS && events[id].used;
    if (exists) {
        events[id].set = set;
        events[id].age += set;
        events[id].used = used;
    }
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&changed);
    return exists ? 0 : -EINVAL;
}

int event_destroy(uint32_t id)
{
    return event_change(id, true, false);
}

int event_set(uint32_t id)
{
    return event_change(id, true, true);
}

int event_reset(uint32_t id)
{
    return event_change(id, false, true);
}

/* The age that the waiter last saw, or NULL if it does not keep one. Older headers lack the field. */
static uint64_t *seen_age(struct kfd_event_data *wait)
{
    uint64_t *age = (uint64_t *)wait;
    return wait->event_id < SIGNAL_EVENTS && *age ? age : NULL;
}

static bool is_ready(struct kfd_event_data *wait)
{
    const struct event *event = &events[wait->event_id];
    return event->set || (seen_age(wait) && *seen_age(wait) != event->age);
}

static bool events_consume(const struct kfd_ioctl_wait_events_args *arguments)
{
    struct kfd_event_data *waits = (void *)arguments->events_ptr;
    uint32_t ready = 0;
    for (uint32_t i = 0; i < arguments->num_events; i++)
        ready += is_ready(&waits[i]);
    if (ready < (arguments->wait_for_all ? arguments->num_events : 1))
        return false;
    for (uint32_t i = 0; i < arguments->num_events; i++) {
        struct event *event = &events[waits[i].event_id];
        event->set &= !event->resets_itself;
        if (seen_age(&waits[i]))
            *seen_age(&waits[i]) = event->age;
    }
    return true;
}

int events_wait(struct kfd_ioctl_wait_events_args *arguments)
{
    const struct timespec deadline =
        clock_timespec(clock_read(CLOCK_REALTIME) + arguments->timeout * NS_PER_MS);
    bool ready;
    pthread_mutex_lock(&lock);
    while (!(ready = events_consume(arguments)) && pthread_cond_timedwait(&changed, &lock, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&lock);
    arguments->wait_result = ready ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
    return 0;
}
