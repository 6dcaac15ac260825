/* The parts of a report that come from PC samples. They add nothing to a trace that has none. */
#pragma once

#include "cli/report/report.h"

void hot_code_print(const struct hotspots *hotspots, const struct report_options *options, size_t width,
                    FILE *stream);

/* The member "pc_samples". */
void hot_code_put_json(struct json_writer *json, const struct hotspots *hotspots, size_t top);
