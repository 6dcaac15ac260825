/* Kernels, copies and fills: work that finishes after the call that submitted it has returned. */
#include "inject/sdk/work.h"
#include "inject/sdk/counting.h"
#include "inject/sdk/pc_service.h"
#include "inject/sdk/thread_trace_service.h"

#include <errno.h>

static _Atomic uint64_t last_dispatch_id, last_queue_id, last_stream_id;

uint64_t dispatch_next_id(void)
{
    return atomic_fetch_add_explicit(&last_dispatch_id, 1, memory_order_relaxed) + 1;
}

rocprofiler_queue_id_t queue_next_id(void)
{
    return (rocprofiler_queue_id_t){++last_queue_id};
}

rocprofiler_stream_id_t stream_next_id(void)
{
    return (rocprofiler_stream_id_t){++last_stream_id};
}

/* One graph launch can stand for all three kinds of work. */
static uint16_t tracers_of_work(void)
{
    return counting_tracers | pc_sampling_tracers | thread_trace_tracers |
           audience_members(domain_audiences[DOMAIN_KERNEL_DISPATCH].of_any) |
           audience_members(domain_audiences[DOMAIN_MEMORY_COPY].of_any) |
           audience_members(domain_audiences[DOMAIN_MEMORY_SET].of_any);
}

size_t ticket_size(void)
{
    const size_t share_count = tracers_of_work() ? 32 - (size_t)__builtin_clz(tracers_of_work()) : 0;
    return offsetof(struct ticket, shares) + share_count * sizeof(struct share);
}

void ticket_fill(struct ticket *ticket, uint16_t audience, enum domain domain, int operation)
{
    struct sdk_thread *thread = audience ? sdk_thread() : NULL;
    memset(ticket, 0, offsetof(struct ticket, shares));
    if (!thread)
        return;
    const int program_errno = *thread->errno_address;
    const struct call *call = thread->current_call;
    ticket->correlation = call ? call->correlation : correlation_next(thread);
    if (!call)
        ticket->retirement = retirement_begin(ticket->correlation);
    else if (unlikely(call->retirement))
        ticket->retirement = retirement_hold(call->retirement);
    ticket->thread_id = thread->id;
    ticket->tracers = audience;
    shares_fill(ticket->shares, audience, domain, operation, thread->id, ticket->correlation);
    *thread->errno_address = program_errno;
}

__attribute__((flatten)) bool ticket_open(struct ticket *ticket, enum domain domain, int operation)
{
    ticket_fill(ticket, tracers_of_work() & atomic_load_explicit(&active_tracers, memory_order_acquire),
                domain, operation);
    return ticket->tracers;
}

void ticket_close(struct ticket *ticket)
{
    retirement_release(ticket->retirement);
    ticket->retirement = NULL;
}

/* Work whose submission was not seen goes to whoever listens now, with no ids. */
static struct ticket *ticket_or_blank(struct ticket *ticket, struct ticket *blank)
{
    if (!ticket)
        *blank = (struct ticket){.tracers = active_tracers};
    return ticket ? ticket : blank;
}

static void dispatch_set_sizes(wavetap_dispatch_data_t *data)
{
    data->base.size = sizeof data->base;
    data->base.dispatch_info.size = offsetof(rocprofiler_kernel_dispatch_info_t, reserved_padding);
}

void dispatch_enqueued(struct ticket *ticket, rocprofiler_callback_phase_t phase,
                       wavetap_dispatch_data_t *data)
{
    const int program_errno = errno, operation = ROCPROFILER_KERNEL_DISPATCH_ENQUEUE;
    const struct origin origin = ticket_origin(ticket);
    dispatch_set_sizes(data);
    deliver_callbacks(audience_among(ticket->tracers, DOMAIN_KERNEL_DISPATCH, operation).callbacks, &origin,
                      DOMAIN_KERNEL_DISPATCH, operation, phase, data);
    errno = program_errno;
}

void dispatch_completed(struct ticket *ticket, wavetap_dispatch_data_t *data)
{
    struct ticket blank;
    ticket = ticket_or_blank(ticket, &blank);
    const int operation = ROCPROFILER_KERNEL_DISPATCH_COMPLETE;
    const struct audience audience = audience_among(ticket->tracers, DOMAIN_KERNEL_DISPATCH, operation);
    const struct origin origin = ticket_origin(ticket);
    dispatch_set_sizes(data);
    deliver_callbacks(audience.callbacks, &origin, DOMAIN_KERNEL_DISPATCH, operation,
                      ROCPROFILER_CALLBACK_PHASE_NONE, data);
    if (unlikely(ticket->tracers & counting_tracers))
        dispatch_counting_note_times(data);
    if (!audience.buffers)
        return;

    wavetap_dispatch_record_t record = {
        .base =
            {
                .size = sizeof record.base,
                .thread_id = ticket->thread_id,
                .start_timestamp = data->base.start_timestamp,
                .end_timestamp = data->base.end_timestamp,
                .dispatch_info = data->base.dispatch_info,
            },
        .details = data->details,
    };
    deliver_records(audience.buffers, &origin, DOMAIN_KERNEL_DISPATCH, operation, &record, sizeof record);
}

void copy_completed(struct ticket *ticket, enum domain domain, int operation, wavetap_copy_data_t *data)
{
    struct ticket blank;
    ticket = ticket_or_blank(ticket, &blank);
    const struct audience audience = audience_among(ticket->tracers, domain, operation);
    const struct origin origin = ticket_origin(ticket);
    data->base.size = sizeof data->base;
    deliver_callbacks(audience.callbacks, &origin, domain, operation, ROCPROFILER_CALLBACK_PHASE_ENTER, data);
    deliver_callbacks(audience.callbacks, &origin, domain, operation, ROCPROFILER_CALLBACK_PHASE_EXIT, data);

    wavetap_copy_record_t record = {
        .base =
            {
                .size = sizeof record.base,
                .thread_id = ticket->thread_id,
                .start_timestamp = data->base.start_timestamp,
                .end_timestamp = data->base.end_timestamp,
                .dst_agent_id = data->base.dst_agent_id,
                .src_agent_id = data->base.src_agent_id,
                .bytes = data->base.bytes,
                .dst_address = data->base.dst_address,
                .src_address = data->base.src_address,
            },
        .details = data->details,
    };
    deliver_records(audience.buffers, &origin, domain, operation, &record, sizeof record);
}
