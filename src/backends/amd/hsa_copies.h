/* ROCr's asynchronous copies, each timed through a signal of our own. */
#pragma once

#include <stdint.h>

/* Waits for the copies in flight, and reports as lost those that are not done by `deadline`. */
void copies_drain(uint64_t deadline);

/* Before ROCr shuts down. */
void copies_release(void);

void copies_after_fork(void);
