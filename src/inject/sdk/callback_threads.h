/* The threads on which buffers' callbacks run. */
#pragma once

#include <stdbool.h>

struct callback_thread;

/* The one that a buffer has until it is assigned another. */
struct callback_thread *callback_thread_default(void);

/* Has the thread look at its buffers. Starts it if need be, as in a forked child. */
void callback_thread_wake(struct callback_thread *thread);

/* Whether a caller who needs a delivery must make it: the thread is the caller, or could not be started. */
bool callback_thread_cannot_help(const struct callback_thread *thread);

bool callback_threads_include_caller(void);

void callback_threads_after_fork(void);
