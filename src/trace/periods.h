/* The collection periods of SETTING_PERIODS, which the recorder and the launcher both keep to. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

struct period {
    uint64_t delay, duration, repeats;
};

/* All zeros is none, which means recording throughout. */
struct periods {
    uint64_t origin;
    ARRAY(struct period) all;
};

/* `setting` may be NULL. */
void periods_parse(struct periods *periods, const char *setting);

struct period_phase {
    bool records;
    uint64_t left; /* until that changes; UINT64_MAX for never */
};

struct period_phase periods_phase(const struct periods *periods, uint64_t time);
