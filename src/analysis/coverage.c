#include "analysis/coverage.h"

#include <sys/param.h>

/* Small, because each device has its own. */
enum { BATCH_BYTES = 1 << 18 };

void coverage_add(struct coverage *coverage, uint64_t start, uint64_t duration)
{
    const struct interval added = {start, interval_end(start, duration)};
    struct interval *latest = &coverage->latest;
    if (!coverage->sorter) {
        coverage->sorter = sorter_create(sizeof added, BATCH_BYTES);
        *latest = added;
    } else if (added.start <= latest->end && added.end >= latest->start) {
        *latest = (struct interval){MIN(latest->start, added.start), MAX(latest->end, added.end)};
    } else {
        *(struct interval *)sorter_push(coverage->sorter) = *latest;
        *latest = added;
    }
}

void coverage_finish(struct coverage *coverage)
{
    if (!coverage->sorter)
        return;
    sorter_add(coverage->sorter, &coverage->latest);
    struct interval *span = &coverage->span;
    span->start = UINT64_MAX;
    for (const struct interval *next; (next = sorter_next(coverage->sorter));) {
        span->start = MIN(span->start, next->start);
        if (next->end > span->end) {
            coverage->covered += next->end - MAX(next->start, span->end);
            span->end = next->end;
        }
    }
    sorter_free(coverage->sorter);
    coverage->sorter = NULL;
}
