/* What the SDK's tests share. A test plays both a tool and, through backends/events.h, a back end. */
#pragma once

#include "backends/events.h"
#include "unit.h"

#include <rocprofiler-sdk/rocprofiler.h>

#include <stdatomic.h>

#define assert_ok(call) assert_int_equal(call, ROCPROFILER_STATUS_SUCCESS)
#define assert_fails(call, error) assert_int_equal(call, ROCPROFILER_STATUS_ERROR_##error)

/* The SDK initialises once, so each test gets a process. Gives the number that failed. */
int run_each_in_a_process(const struct CMUnitTest *tests, size_t count);

/* Registers a tool whose `initialize` is `set_up`, and whose `finalize` is `tear_down` unless that is NULL.
 */
void tool_start(void (*set_up)(void), void (*tear_down)(void));
void tool_stop(void);

/* A started context. */
rocprofiler_context_id_t context_new(void);

/* What the callbacks of `listen_to` have heard. One thread at a time. */
struct heard {
    rocprofiler_callback_tracing_record_t record;
    uint64_t user_data; /* as the callback found it; it leaves its own position + 1 there */
    char text[256];     /* a marker's message, a code object's URI or a kernel's name */
};
extern struct heard heard[];
extern size_t heard_count;
void hear(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *user_data, void *unused);
void listen_to(rocprofiler_context_id_t context, rocprofiler_callback_tracing_kind_t kind);

/* The notices so far. */
extern _Atomic uint64_t lost_count;
extern char last_notice[];

/* Runs `count` threads, each given its index, to their end. */
void run_threads(size_t count, void *(*run)(void *index));

/* Fails the test if `counter` does not reach `target` within 20 seconds. */
void await_count(const _Atomic uint64_t *counter, uint64_t target);
