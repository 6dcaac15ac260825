/* A tool's buffer has two halves: writers fill one while the tool's callback reads the other.
 *
 * A writer claims its place with one compare-and-swap on `state`, copies its record in, and commits by
 * a release store to the record's header. Sealing a half swaps `state` for the other half's; the callback
 * thread then waits for the commits of the claims it counted. Only sealing and waiting take the lock. */
#pragma once

#include "base/macros.h"

#include <rocprofiler-sdk/buffer.h>

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_BUFFERS = 1024, MIN_RECORD_SIZE = 16 };

/* state: the half being filled in bit 63, its records in bits 32 to 62, its bytes in the rest. */
#define STATE_HALF(state) ((state) >> 63)
#define STATE_RECORDS(state) ((state) >> 32 & INT32_MAX)
#define STATE_BYTES(state) ((uint32_t)(state))
#define STATE_DESTROYED UINT64_C(0xffffffff) /* no room for anything */

struct callback_thread;

struct buffer {
    alignas(64) _Atomic uint64_t state;
    size_t capacity, watermark;
    struct {
        char *payloads;
        rocprofiler_record_header_t *headers; /* a hash of 0 means not committed */
    } halves[2];
    atomic_bool seal_wanted; /* as soon as the other half is free */

    alignas(64) pthread_mutex_t lock;
    pthread_cond_t delivered;
    uint64_t sealed_state, sealed_count, delivered_count; /* the other half is busy while the counts differ */
    pid_t deliverer;                                      /* the thread that is in the callback, or 0 */
    _Atomic uint64_t drops;
    rocprofiler_record_header_t **header_list;

    rocprofiler_buffer_id_t id;
    rocprofiler_context_id_t context_id;
    rocprofiler_buffer_policy_t policy;
    rocprofiler_buffer_tracing_cb_t callback;
    void *callback_data;
    struct callback_thread *_Atomic thread;
};

/* NULL for an id that is unknown or destroyed. A buffer's address stays valid even after that. */
struct buffer *buffer_find(rocprofiler_buffer_id_t id);

/* Gives false, with a drop counted, if the record is to be given up. */
bool buffer_make_room(struct buffer *buffer, size_t size);

void buffer_request_seal(struct buffer *buffer);

static ALWAYS_INLINE void buffer_write(struct buffer *buffer, uint32_t category, uint32_t kind,
                                       const void *record, size_t size)
{
    const size_t room = size < MIN_RECORD_SIZE ? MIN_RECORD_SIZE : (size + 7) & ~(size_t)7;
    uint64_t state = atomic_load_explicit(&buffer->state, memory_order_relaxed);
    do {
        while (unlikely(STATE_BYTES(state) + room > buffer->capacity)) {
            if (!buffer_make_room(buffer, room))
                return;
            state = buffer->state;
        }
    } while (!atomic_compare_exchange_weak(&buffer->state, &state, state + (UINT64_C(1) << 32) + room));

    rocprofiler_record_header_t *header = &buffer->halves[STATE_HALF(state)].headers[STATE_RECORDS(state)];
    header->payload = memcpy(buffer->halves[STATE_HALF(state)].payloads + STATE_BYTES(state), record, size);
    const rocprofiler_record_header_t label = {.category = category, .kind = kind};
    __atomic_store_n(&header->hash, label.hash, __ATOMIC_RELEASE);

    if (unlikely(STATE_BYTES(state) + room >= buffer->watermark) && !buffer->seal_wanted)
        buffer_request_seal(buffer);
}

/* Runs the callback of each of this thread's buffers that has a sealed half. */
void buffers_deliver_for(const struct callback_thread *thread);

void buffers_after_fork(void);
