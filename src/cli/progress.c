#include "cli/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define QUIET_NS (500 * NS_PER_MS)
#define REFRESH_NS (100 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"

struct progress progress_start(const char *label, uint64_t total)
{
    return (struct progress){.label = label,
                             .total = MAX(total, 1),
                             .next_time = clock_now() + QUIET_NS,
                             .enabled = isatty(STDERR_FILENO)};
}

void progress_update(struct progress *progress, uint64_t done)
{
    progress->done = done;
    if (!progress->enabled || clock_now() < progress->next_time)
        return;
    fprintf(stderr, ERASE_LINE "wavetap: %s, %.0f%%", progress->label,
            100 * (double)MIN(done, progress->total) / (double)progress->total);
    progress->next_time = clock_now() + REFRESH_NS;
    progress->shown = true;
}

static void advance(void *context, uint64_t bytes)
{
    struct progress *progress = context;
    progress_update(progress, progress->done + bytes);
}

struct scan_listener progress_listener(struct progress *progress)
{
    return (struct scan_listener){progress, advance};
}

void progress_finish(struct progress *progress)
{
    if (progress->shown)
        fputs(ERASE_LINE, stderr);
    progress->shown = false;
}
