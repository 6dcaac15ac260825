#include "trace/periods.h"

#include <sys/param.h>

void periods_parse(struct periods *periods, const char *setting)
{
    char *rest = "";
    periods->origin = setting ? strtoull(setting, &rest, 10) : 0;
    for (struct period *period; periods->origin && *rest == ' ' && (period = array_push(&periods->all));) {
        period->delay = strtoull(rest + 1, &rest, 10);
        period->duration = strtoull(rest, &rest, 10);
        period->repeats = strtoull(rest, &rest, 10);
    }
}

struct period_phase periods_phase(const struct periods *periods, uint64_t time)
{
    if (periods->all.count && time < periods->origin)
        return (struct period_phase){false, periods->origin - time + periods->all.items->delay};
    uint64_t elapsed = time - periods->origin;
    array_for_each(period, &periods->all) {
        const uint64_t cycle = MAX(period->delay + period->duration, 1), phase = elapsed % cycle;
        const bool records = phase >= period->delay;
        if (!period->repeats || elapsed / cycle < period->repeats)
            return (struct period_phase){records, (records ? cycle : period->delay) - phase};
        elapsed -= cycle * period->repeats;
    }
    return (struct period_phase){!periods->all.count, UINT64_MAX};
}
