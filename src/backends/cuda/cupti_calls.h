/* CUPTI's callbacks: API calls, and the modules and streams that come and go. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Turns on just the callbacks that the tools' services need: each costs time on every call. */
int cuda_calls_subscribe(struct error *error);

/* Stops or resumes following calls, but for the few whose effects must never be missed. */
void cuda_calls_enable(bool enabled);
