/* Scratch memory, which ROCr gives a queue when a kernel needs more, and tells tools of by six events. */
#include "backends/amd/hsa_hooks.h"
#include "backends/amd/hsa_queues.h"
#include "backends/amd/thread_slot.h"
#include "base/clock.h"

#include <stdlib.h>

enum { EVENT_COUNT = 6 }; /* the start and the end of each operation, in the operations' order */

/* Only an allocation's events go beyond `flags`, and only its end beyond `packet_index`. */
struct scratch_event {
    hsa_amd_tool_event_kind_t kind;
    const hsa_queue_t *queue;
    uint32_t flags;
    uint64_t packet_index;
    size_t size, slot_count;
};

struct scratch_call {
    struct call call;
    rocprofiler_callback_tracing_scratch_memory_data_t data;
};

static hsa_status_t (*earlier_handlers[EVENT_COUNT])(const struct scratch_event *event);
static struct thread_slot open_call;

static void scratch_end(const struct scratch_event *event)
{
    struct scratch_call *open = thread_slot_get(&open_call);
    if (!open)
        return;
    thread_slot_set(&open_call, NULL);
    open->data.args_kind++;
    const bool allocated = event && event->kind == HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_END;
    if (allocated) {
        open->data.flags = event->flags;
        open->data.args.alloc_end.size = event->size;
        open->data.args.alloc_end.num_slots = event->slot_count;
    }
    rocprofiler_buffer_tracing_scratch_memory_record_t record = {.agent_id = open->data.agent_id,
                                                                 .queue_id = open->data.queue_id,
                                                                 .thread_id = open->call.thread_id,
                                                                 .start_timestamp = open->call.start,
                                                                 .end_timestamp = clock_now(),
                                                                 .flags = open->data.flags,
                                                                 .allocation_size =
                                                                     allocated ? event->size : 0};
    call_exit_with_record(&open->call, &record, sizeof record);
    free(open);
}

static void scratch_start(const struct scratch_event *event, int operation)
{
    struct scratch_call *open = calloc(1, sizeof *open);
    if (!open) {
        notice_loss(1, "scratch events were lost because memory ran out");
        return;
    }
    open->data =
        (__typeof__(open->data)){.size = sizeof open->data, .flags = event->flags, .args_kind = event->kind};
    if (operation == ROCPROFILER_SCRATCH_MEMORY_ALLOC)
        open->data.args.alloc_start.dispatch_id = event->packet_index;
    if (queue_identify(event->queue, &open->data.agent_id, &open->data.queue_id) &&
        thread_slot_set(&open_call, open) &&
        call_enter(&open->call, DOMAIN_SCRATCH_MEMORY, operation, &open->data))
        return;
    thread_slot_set(&open_call, NULL);
    free(open);
}

static hsa_status_t scratch_event(const struct scratch_event *event)
{
    const unsigned index = event->kind - HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_START;
    const bool starts = index % 2 == 0;
    scratch_end(starts ? NULL : event); /* an allocation that fails has no end */
    if (starts)
        scratch_start(event, ROCPROFILER_SCRATCH_MEMORY_ALLOC + (int)index / 2);
    return earlier_handlers[index] ? earlier_handlers[index](event) : HSA_STATUS_SUCCESS;
}

void hsa_hook_scratch(void **handlers, size_t count)
{
    if (count < EVENT_COUNT) {
        notice("scratch memory is not traced: that needs ROCm 6.1 or later");
        return;
    }
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        earlier_handlers[i] = handlers[i];
        handlers[i] = scratch_event;
    }
}
