#include "inject/markers/markers.h"

#include "inject/sdk/calls.h"

#include <errno.h>
#include <stdlib.h>

/* These bound the memory of a program that opens ranges and never closes them. */
enum { MAX_RANGE_DEPTH = 1024, MAX_PROCESS_RANGES = 16384 };

#define DOMAIN DOMAIN_MARKER_CORE_RANGE_API

struct range {
    uintptr_t group;
    int depth;
    bool traced;
    rocprofiler_callback_tracing_marker_api_data_t data;
    char short_message[128]; /* a copy: the program may free its own before the range ends */
    char *long_message;
    struct call call;
};

struct range_stack {
    size_t count;
    size_t uncounted;                      /* pushes past the limit that are not yet popped */
    struct range *ranges[MAX_RANGE_DEPTH]; /* those above `count` are spare, or NULL */
};

static void range_free(struct range *range)
{
    free(range->long_message);
    free(range);
}

void range_stack_free(struct range_stack *stack)
{
    for (size_t i = 0; stack && i < MAX_RANGE_DEPTH && stack->ranges[i]; i++)
        range_free(stack->ranges[i]);
    free(stack);
}

static COLD const char *keep_long_message(struct range *range, const char *message)
{
    const int program_errno = errno;
    free(range->long_message);
    range->long_message = strdup(message);
    errno = program_errno;
    return range->long_message ? range->long_message : "(out of memory)";
}

static ALWAYS_INLINE void range_begin(struct sdk_thread *thread, struct range *range, int operation,
                                      const char *message)
{
    const struct audience audience = audience_now(DOMAIN, operation);
    range->traced = audience_members(audience);
    if (!range->traced)
        return;
    message = message ? message : "";
    const size_t size = strlen(message) + 1;
    range->data.size = sizeof range->data;
    const char *copy = likely(size <= sizeof range->short_message)
                           ? memmove(range->short_message, message, size)
                           : keep_long_message(range, message);
    /* The original first: reading bytes that were only just stored would stall the tool. */
    range->data.args.roctxThreadRangeA.message = message;
    span_begin(thread, &range->call, audience, DOMAIN, operation, &range->data);
    range->data.args.roctxThreadRangeA.message = copy;
}

/* Makes sure that the stack has a spare range on top. */
static COLD bool range_stack_grow(struct sdk_thread *thread)
{
    const int program_errno = errno;
    if (!thread->ranges)
        thread->ranges = calloc(1, sizeof *thread->ranges);
    struct range_stack *stack = thread->ranges;
    const bool has_room = stack && !stack->uncounted && stack->count < MAX_RANGE_DEPTH &&
                          (stack->ranges[stack->count] = calloc(1, sizeof(struct range)));
    if (!has_room && !(stack && stack->count == MAX_RANGE_DEPTH))
        notice_loss(1, "ranges were lost because memory ran out");
    else if (!has_room)
        notice_loss(1, "ranges nested deeper than %d were not recorded: is a pop missing?", MAX_RANGE_DEPTH);
    if (!has_room && stack)
        stack->uncounted++;
    errno = program_errno;
    return has_room;
}

/* The place of the group's innermost range, or -1. */
static ptrdiff_t find_top(const struct range_stack *stack, uintptr_t group)
{
    ptrdiff_t place = (ptrdiff_t)stack->count - 1;
    while (place >= 0 && stack->ranges[place]->group != group)
        place--;
    return place;
}

int range_push(uintptr_t group, const char *message)
{
    struct sdk_thread *thread = sdk_thread();
    if (unlikely(!thread))
        return -1;
    struct range_stack *stack = thread->ranges;
    if (unlikely(!stack || stack->uncounted || stack->count == MAX_RANGE_DEPTH ||
                 !stack->ranges[stack->count])) {
        const bool has_room = range_stack_grow(thread);
        stack = thread->ranges;
        if (!has_room)
            return stack ? (int)(stack->count + stack->uncounted) - 1 : -1;
    }

    const ptrdiff_t below = find_top(stack, group);
    struct range *range = stack->ranges[stack->count++];
    range->group = group;
    range->depth = below < 0 ? 0 : stack->ranges[below]->depth + 1;
    range_begin(thread, range, ROCPROFILER_MARKER_CORE_RANGE_API_ID_roctxThreadRangeA, message);
    if (range->traced)
        thread->innermost_range = range->call.correlation;
    return range->depth;
}

static uint64_t innermost_traced(const struct range_stack *stack)
{
    for (size_t place = stack->count; place--;) {
        if (stack->ranges[place]->traced)
            return stack->ranges[place]->call.correlation;
    }
    return 0;
}

int range_pop(uintptr_t group)
{
    struct sdk_thread *thread = this_sdk_thread;
    struct range_stack *stack = thread ? thread->ranges : NULL;
    if (unlikely(stack && stack->uncounted))
        return (int)(stack->count + --stack->uncounted);
    ptrdiff_t place = stack ? find_top(stack, group) : -1;
    if (unlikely(place < 0))
        return -1;

    /* It stays on the stack until the tools have seen it, in case they push ranges of their own. */
    struct range *range = stack->ranges[place];
    if (range->traced) {
        range->data.retval.int32_t_retval = range->depth;
        span_end(thread, &range->call);
    }
    for (stack->count--; unlikely((size_t)place < stack->count); place++)
        stack->ranges[place] = stack->ranges[place + 1];
    stack->ranges[stack->count] = range;
    thread->innermost_range = innermost_traced(stack);
    return range->depth;
}

static struct map process_ranges; /* by id; under sdk_lock */

uint64_t range_start(const char *message)
{
    static _Atomic uint64_t last_id;
    const int operation = ROCPROFILER_MARKER_CORE_RANGE_API_ID_roctxProcessRangeA;
    const uint64_t id = ++last_id;
    struct sdk_thread *thread = audience_members(audience_now(DOMAIN, operation)) ? sdk_thread() : NULL;
    if (!thread)
        return id;

    const int program_errno = errno;
    struct range *range = calloc(1, sizeof *range);
    sdk_lock();
    const bool crowded = process_ranges.count == MAX_PROCESS_RANGES;
    const bool kept = range && !crowded && map_set(&process_ranges, id, (uintptr_t)range);
    sdk_unlock();
    if (kept) {
        range->data.retval.roctx_range_id_t_retval = id;
        range_begin(thread, range, operation, message);
    } else {
        free(range);
        if (crowded)
            notice_loss(1, "ranges were not recorded while %d others were open: is a stop missing?",
                        MAX_PROCESS_RANGES);
        else
            notice_loss(1, "ranges were lost because memory ran out");
    }
    errno = program_errno;
    return id;
}

void range_stop(uint64_t range_id)
{
    sdk_lock();
    struct range *range = (struct range *)map_take(&process_ranges, range_id);
    sdk_unlock();
    if (!range)
        return;
    struct sdk_thread *thread = range->traced ? sdk_thread() : NULL;
    if (thread)
        span_end(thread, &range->call);
    range_free(range);
}
