#pragma once

#include "sampler/monitor.h"

#include <stdio.h>

/* Every device's metrics, in Prometheus's text format. What is not known is left out. */
void prometheus_print(const struct monitor *monitor, FILE *stream);
