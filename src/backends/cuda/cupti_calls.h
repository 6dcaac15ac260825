/* CUPTI's callbacks: API calls, and the modules and streams that come and go. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Turns on just the callbacks that the tools' services need: each costs time on every call. */
int cuda_calls_subscribe(struct error *error);

/* How many calls have submitted work, and how many of them must each give a kernel's record. */
uint64_t cuda_calls_submitted(void);
uint64_t cuda_calls_launched(void);
