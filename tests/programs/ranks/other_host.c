/* Preloaded, makes wavetap believe that it runs on another machine: OTHER_HOST is "NAME BOOT WALL", the last
 * two being the nanoseconds by which that machine's clocks are ahead. */
#include "base/macros.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const char *setting(void)
{
    return getenv("OTHER_HOST") ?: "here 0 0";
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones */
EXPORTED int gethostname(char *name, size_t size)
{
    snprintf(name, size, "%.*s", (int)strcspn(setting(), " "), setting());
    return 0;
}

EXPORTED int clock_gettime(clockid_t clock, struct timespec *time)
{
    char *rest = strchr(setting(), ' ');
    const long long boot = strtoll(rest, &rest, 10), wall = strtoll(rest, NULL, 10), second = 1000000000;
    if (syscall(SYS_clock_gettime, clock, time) < 0)
        return -1;
    const long long ahead = clock == CLOCK_BOOTTIME   ? boot
                            : clock == CLOCK_REALTIME ? wall
                                                      : 0,
                    now = time->tv_sec * second + time->tv_nsec + ahead;
    *time = (struct timespec){now / second, now % second};
    return 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
