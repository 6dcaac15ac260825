/* The options that choose what is recorded. */
#pragma once

#include "cli/options.h"

const struct option_spec *tracing_options(void);

/* After parsing: a mask of `enum recorded`. */
unsigned tracing_options_recorded(void);
