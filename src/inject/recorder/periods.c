#include "inject/recorder/periods.h"

#include "base/clock.h"
#include "base/thread.h"
#include "inject/recorder/pausing.h"
#include "inject/recorder/recording.h"
#include "trace/recorder_settings.h"

#include <pthread.h>
#include <sys/param.h>

/* However short the periods, the thread that keeps them takes little of a processor. */
#define SHORTEST_SLEEP (NS_PER_MS / 10)

struct period {
    uint64_t delay, duration, repeats;
};

static uint64_t origin;
static ARRAY(struct period) periods;

void periods_read_settings(void)
{
    char *rest = getenv(SETTING_PERIODS);
    origin = rest ? strtoull(rest, &rest, 10) : 0;
    for (struct period *period; origin && *rest == ' ' && (period = array_push(&periods));) {
        period->delay = strtoull(rest + 1, &rest, 10);
        period->duration = strtoull(rest, &rest, 10);
        period->repeats = strtoull(rest, &rest, 10);
    }
}

/* Pauses or resumes as the periods say now, and gives the time until they say otherwise: 0 for never. */
static uint64_t follow_periods(void)
{
    uint64_t elapsed = clock_now() - origin;
    array_for_each(period, &periods) {
        const uint64_t cycle = MAX(period->delay + period->duration, 1), phase = elapsed % cycle;
        if (!period->repeats || elapsed / cycle < period->repeats) {
            pausing_set(PAUSER_CLOCK, phase < period->delay);
            return (phase < period->delay ? period->delay : cycle) - phase;
        }
        elapsed -= cycle * period->repeats;
    }
    pausing_set(PAUSER_CLOCK, true);
    return 0;
}

static void *keep_periods(void *unused)
{
    for (uint64_t wait; (wait = follow_periods());)
        clock_sleep(MAX(wait, SHORTEST_SLEEP));
    return NULL;
}

static void start_keeping_periods(void)
{
    if (follow_periods() && thread_start_detached("wavetap-periods", keep_periods, NULL) != 0)
        recording_note("the collection periods were not kept: no thread could be started", 1, NULL);
}

void periods_keep(void)
{
    if (periods.count) {
        start_keeping_periods();
        pthread_atfork(NULL, NULL, start_keeping_periods);
    }
}
