/* Which earlier instructions each wait-count instruction of a wave waited for. */
#pragma once

#include "threadtrace/program.h"

/* Called once for each counter on which the wait depended on something. */
typedef void att_wait_visitor(void *context, const struct att_line *wait,
                              const struct att_line *const *awaited, size_t count);

/* False if memory ran out. */
bool att_wave_visit_waits(const struct att_wave *wave, att_wait_visitor *visit, void *context);
