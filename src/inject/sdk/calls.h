/* Takes one event to the tools that listen. The steps are inline because markers are timed in nanoseconds. */
#pragma once

#include "base/clock.h"
#include "inject/sdk/buffers.h"
#include "inject/sdk/correlation.h"

/* Who an event belongs to, as each kind of record states it. */
struct origin {
    uint64_t correlation, ancestor;
    uint32_t thread_id;
    struct share *shares;
};

static ALWAYS_INLINE void deliver_callbacks(uint16_t audience, const struct origin *origin,
                                            enum domain domain, int operation,
                                            rocprofiler_callback_phase_t phase, void *payload)
{
    for_each_bit(index, audience & tracers_not_silenced()) {
        const struct tracer *tracer = &tracers[index];
        const rocprofiler_callback_tracing_record_t record = {
            .context_id = tracer->context_id,
            .thread_id = origin->thread_id,
            .correlation_id = {origin->correlation, origin->shares[index].external, origin->ancestor},
            .kind = domain_infos[domain].kinds[AS_CALLBACK_KIND],
            .operation = operation,
            .phase = phase,
            .payload = payload,
        };
        tracer->services[domain].callback(record, &origin->shares[index].user_data,
                                          tracer->services[domain].data);
    }
}

/* `record` begins with size, kind, operation and the two correlation ids; all but the size are filled in. */
void deliver_records(uint16_t audience, const struct origin *origin, enum domain domain, int operation,
                     void *record, size_t size);

static inline struct origin call_origin(struct call *call)
{
    return (struct origin){call->correlation, call->ancestor, call->thread_id, call->shares};
}

static inline void shares_fill(struct share *shares, uint16_t audience, enum domain domain, int operation,
                               uint32_t thread_id, uint64_t correlation)
{
    for_each_bit(index, audience)
        shares[index] =
            (struct share){external_id(&tracers[index], domain, operation, thread_id, correlation)};
}

/* call_enter for something that need not end before its thread's next call does, such as a range. */
static ALWAYS_INLINE void span_begin(struct sdk_thread *thread, struct call *call, struct audience audience,
                                     enum domain domain, int operation, void *payload)
{
    const int program_errno = *thread->errno_address;
    call->payload = payload;
    call->correlation = correlation_next(thread);
    call->retirement = retirement_begin(call->correlation);
    call->ancestor = thread->current_call ? thread->current_call->correlation : thread->innermost_range;
    call->thread_id = thread->id;
    call->operation = operation;
    call->domain = domain;
    call->callback_tracers = audience.callbacks;
    call->buffer_tracers = audience.buffers;
    shares_fill(call->shares, audience_members(audience), domain, operation, thread->id, call->correlation);

    const struct origin origin = call_origin(call);
    deliver_callbacks(audience.callbacks, &origin, domain, operation, ROCPROFILER_CALLBACK_PHASE_ENTER,
                      payload);
    call->start = audience.buffers ? clock_now() : 0;
    *thread->errno_address = program_errno;
}

void span_write_record(struct call *call, uint64_t end);

static ALWAYS_INLINE void span_end(struct sdk_thread *thread, struct call *call)
{
    const int program_errno = *thread->errno_address;
    const uint64_t end = call->buffer_tracers ? clock_now() : 0;
    const struct origin origin = call_origin(call);
    deliver_callbacks(call->callback_tracers, &origin, call->domain, call->operation,
                      ROCPROFILER_CALLBACK_PHASE_EXIT, call->payload);
    if (call->buffer_tracers)
        span_write_record(call, end);
    if (unlikely(call->retirement))
        retirement_release(call->retirement);
    *thread->errno_address = program_errno;
}

void runtime_announce(int runtime, uint64_t version);
