/* Reads a trace as Arrow tables. Link with -lwavetap. docs/python.md lists the tables' columns.
 *
 * Any thread may call these, and several streams of one trace may be read at once. Nothing in a trace is
 * trusted. If memory runs out, the process ends. */
#pragma once

#include <wavetap/arrow.h>

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WAVETAP_API __attribute__((visibility("default")))

typedef struct wavetap_trace wavetap_trace_t;

enum { WAVETAP_ALL_RANKS = -1, WAVETAP_NO_RANK = -2 };

/* Opens a folder NAME.wavetap, checks it, and aligns its hosts' clocks. NULL if it cannot be read. */
WAVETAP_API wavetap_trace_t *wavetap_trace_open(const char *path);

/* Its streams and their batches stay valid until each is released. Takes NULL. */
WAVETAP_API void wavetap_trace_close(wavetap_trace_t *trace);

/* One line about what the trace lacks, such as dropped records; NULL past the last. Lasts until the close. */
WAVETAP_API const char *wavetap_trace_missing(const wavetap_trace_t *trace, size_t index);

/* The same for the notes that `wavetap report` prints. */
WAVETAP_API const char *wavetap_trace_note(const wavetap_trace_t *trace, size_t index);

/* The rank numbers in the trace, in order; WAVETAP_NO_RANK first if some rows have none; then
 * WAVETAP_ALL_RANKS. */
WAVETAP_API int64_t wavetap_trace_rank(const wavetap_trace_t *trace, size_t index);

/* "kernels", "copies" and the rest; NULL past the last. */
WAVETAP_API const char *wavetap_table_name(size_t index);

/* Starts a stream of one table's rows, from the processes of `rank`, which may be one of the constants above.
 * It holds one batch at a time. Returns 0, or -1 if there is no such table. */
WAVETAP_API int wavetap_trace_stream(wavetap_trace_t *trace, const char *table, int64_t rank,
                                     struct ArrowArrayStream *stream);

/* Why this thread's last call failed, in one line. */
WAVETAP_API const char *wavetap_last_error(void);

#ifdef __cplusplus
}
#endif
