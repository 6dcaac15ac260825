/* Follows a process's device work in order of time, and charges each gap in it to what the host was doing. */
#include "analysis/study/pass.h"
#include "base/must.h"

#include <wavetap/sdk.h>

/* Far more ranges than a host can run ahead of its device. */
enum { RECENT_RANGES = UINT16_MAX + 1 };

enum gap_length { NO_GAP, SHORT_GAP, LONG_GAP };

/* The calls or the ranges. Of those that are open, on any thread, the latest to begin has the time. */
struct host_line {
    struct sorter *sorter;
    const struct host_item *next;
    ARRAY(struct host_item) open;
    uint64_t now;
};

struct sweep {
    struct pass *pass;
    struct study *study;
    struct host_line calls, ranges;
    uint64_t busy_until;
    struct interval last_download; /* if that was the last work to end */

    struct interval wait; /* the latest, with any that it overlaps */
    size_t wait_activity;
    uint64_t waited_ns; /* in the waits that ended since the device fell idle */
    uint64_t lead_ns;   /* how far ahead the host would be had it not waited, less the gaps since then */
    size_t lead_path;   /* where it waited */

    uint32_t steps_begun;
    uint32_t step_of_range[RECENT_RANGES];
};

/* What differs between the two lines. Constants, so that the calls are inlined. */
struct line_rules {
    void (*begin)(struct sweep *sweep, const struct host_item *item);
    struct idle_time *(*idle_of)(const struct pass *pass, size_t index);
};

static void spend(struct spent *spent, uint64_t ns, struct interval when)
{
    spent->count++;
    spent->ns += ns;
    if (when.end - when.start > spent->longest.end - spent->longest.start)
        spent->longest = when;
}

static bool is_judged(const struct sweep *sweep, uint64_t time)
{
    return time >= sweep->pass->judged.start && time < sweep->pass->judged.end;
}

static ALWAYS_INLINE void line_pass_time(struct sweep *sweep, struct host_line *line, struct line_rules rules,
                                         uint64_t to, enum gap_length gap)
{
    for (;;) {
        while (line->open.count && ~line->open.items[line->open.count - 1].inverted_end <= line->now)
            line->open.count--;
        if (line->now >= to)
            return;
        const struct host_item *top = line->open.count ? &line->open.items[line->open.count - 1] : NULL;
        const uint64_t until = top ? MIN(to, ~top->inverted_end) : to;
        if (gap) {
            struct idle_time *idle = rules.idle_of(sweep->pass, top ? top->index : 0);
            *(gap == LONG_GAP ? &idle->long_ns : &idle->short_ns) += until - line->now;
        }
        line->now = until;
    }
}

static ALWAYS_INLINE void line_advance(struct sweep *sweep, struct host_line *line, struct line_rules rules,
                                       uint64_t to, enum gap_length gap)
{
    for (; line->next && line->next->start <= to; line->next = sorter_next(line->sorter)) {
        line_pass_time(sweep, line, rules, line->next->start, gap);
        if (line->open.count < line->open.capacity)
            line->open.items[line->open.count++] = *line->next;
        else
            *must(array_push(&line->open)) = *line->next;
        rules.begin(sweep, line->next);
    }
    line_pass_time(sweep, line, rules, to, gap);
}

static void wait_settle(struct sweep *sweep)
{
    const uint64_t ns = sweep->wait.end - sweep->wait.start;
    if (sweep->wait.end >= sweep->busy_until && is_judged(sweep, sweep->wait.start) && ns) {
        sweep->waited_ns += ns;
        spend(&sweep->study->activities.items[sweep->wait_activity].draining, ns, sweep->wait);
    }
    sweep->wait = (struct interval){0};
}

static void wait_begin(struct sweep *sweep, const struct host_item *call)
{
    if (call->start >= sweep->wait.end) {
        wait_settle(sweep);
        sweep->wait.start = call->start;
        sweep->wait_activity = sweep->pass->activities[call->index];
    }
    sweep->wait.end = MAX(sweep->wait.end, ~call->inverted_end);
}

static bool has_role(const struct pass *pass, const struct host_item *call, wavetap_call_role_t role)
{
    return call->index < pass->process->functions.all.count &&
           pass->process->functions.all.items[call->index].record.role == role;
}

/* A thread that launches nothing may wait as long as it likes. */
static inline void call_begin(struct sweep *sweep, const struct host_item *call)
{
    const struct pass *pass = sweep->pass;
    if (has_role(pass, call, WAVETAP_CALL_WAITS) &&
        (!pass->submitters.count || map_find(&pass->submitters, call->id)))
        wait_begin(sweep, call);
}

/* A call that submits a copy to the host, and returns only after it, has waited too. */
static void find_blocking_download(struct sweep *sweep)
{
    const struct host_item *call =
        sweep->calls.open.count ? &sweep->calls.open.items[sweep->calls.open.count - 1] : NULL;
    if (call && has_role(sweep->pass, call, WAVETAP_CALL_SUBMITS) && call->start < sweep->last_download.start)
        wait_begin(sweep, call);
}

static void range_begin(struct sweep *sweep, const struct host_item *range)
{
    const enum scope_kind kind = sweep->pass->scopes[range->index].kind;
    sweep->steps_begun += kind == SCOPE_OF_STEP;
    if (kind != SCOPE_OUTSIDE_STEPS)
        sweep->step_of_range[range->id % RECENT_RANGES] = sweep->steps_begun;
}

static struct idle_time *idle_of_call(const struct pass *pass, size_t index)
{
    return &pass->study->activities.items[pass->activities[index]].idle;
}

static struct idle_time *idle_of_range(const struct pass *pass, size_t index)
{
    return &pass->study->paths.items[pass->scopes[index].path].own_idle;
}

static ALWAYS_INLINE void host_advance(struct sweep *sweep, uint64_t to, enum gap_length gap)
{
    line_advance(sweep, &sweep->calls, (struct line_rules){call_begin, idle_of_call}, to, gap);
    line_advance(sweep, &sweep->ranges, (struct line_rules){range_begin, idle_of_range}, to, gap);
}

static size_t host_path(const struct sweep *sweep)
{
    const struct host_line *line = &sweep->ranges;
    return line->open.count ? sweep->pass->scopes[line->open.items[line->open.count - 1].index].path : 0;
}

/* Gives the part of a gap that is the fault of a wait. A host that has lost its lead leaves gaps between the
 * next launches too, so a wait answers for all that follow, up to its own length. */
static uint64_t charge_waits(struct sweep *sweep, struct interval gap, size_t path)
{
    if (sweep->waited_ns > sweep->lead_ns) {
        sweep->lead_ns = sweep->waited_ns;
        sweep->lead_path = path;
    }
    const uint64_t ns = MIN(gap.end - gap.start, sweep->lead_ns);
    sweep->lead_ns -= ns;
    sweep->study->paths.items[sweep->lead_path].drained_ns += ns;
    if (sweep->waited_ns)
        spend(&sweep->study->drained, ns, (struct interval){gap.start, gap.start + ns});
    else
        sweep->study->drained.ns += ns;
    return ns;
}

/* Brings the host up to the start of the next work, over any gap before it. */
static void sweep_gap(struct sweep *sweep, const struct work_item *next)
{
    const uint64_t next_start = next->start;
    struct study *study = sweep->study;
    const struct interval gap = {MAX(sweep->busy_until, sweep->pass->judged.start),
                                 MIN(next_start, sweep->pass->judged.end)};
    if (gap.start < gap.end) {
        const uint64_t ns = gap.end - gap.start;
        host_advance(sweep, gap.start, NO_GAP);
        find_blocking_download(sweep);
        const size_t path = host_path(sweep);
        host_advance(sweep, gap.end, ns >= LONG_GAP_NS ? LONG_GAP : SHORT_GAP);
        if (sweep->wait.end <= gap.end)
            wait_settle(sweep);

        const uint64_t drained = charge_waits(sweep, gap, path);
        if (ns < LONG_GAP_NS && (next->flags & WORK_IS_TRANSFER) && next->transfer_class == TRANSFER_TINY) {
            study->transfers[TRANSFER_TINY].alone.ns += ns;
            study->paths.items[next->path].transfer_ns[TRANSFER_TINY] += ns;
            study->drained_by_tiny_ns += drained;
        } else if (ns > drained) {
            spend(ns >= LONG_GAP_NS ? &study->long_gaps : &study->short_gaps, ns - drained, gap);
        }
    }
    if (gap.start >= gap.end || gap.end < next_start)
        host_advance(sweep, next_start, NO_GAP);
    sweep->waited_ns = 0;
}

static void charge_step(struct sweep *sweep, const struct work_item *work, uint64_t own_ns)
{
    const struct pass *pass = sweep->pass;
    const bool is_kernel = work->flags & WORK_IS_KERNEL;
    sweep->steps_begun +=
        is_kernel && (ssize_t)sweep->study->shapes.items[work->subject].kernel == pass->anchor;
    const size_t number = work->flags & WORK_IN_STEP ? sweep->step_of_range[work->range] : sweep->steps_begun;
    if (!number || pass->first_step + number > sweep->study->steps.count || work->start >= pass->judged.end)
        return;
    struct step *step = &sweep->study->steps.items[pass->first_step + number - 1];
    step->kernels += is_kernel;
    step->busy_ns += own_ns;
    step->span.end = MAX(step->span.end, work->end);
}

static void sweep_work(struct sweep *sweep, const struct work_item *work)
{
    struct study *study = sweep->study;
    sweep_gap(sweep, work);

    const struct interval span = {work->start, work->end};
    const uint64_t from = MAX(work->start, sweep->busy_until);
    charge_step(sweep, work, work->end - MIN(from, work->end));
    if (work->end > sweep->busy_until) {
        sweep->busy_until = work->end;
        sweep->last_download = work->flags & WORK_TO_HOST ? span : (struct interval){0};
    }
    struct shape *shape = work->flags & WORK_IS_KERNEL ? &study->shapes.items[work->subject] : NULL;
    if (shape)
        batches_add(&shape->batches, work->end - work->start);

    const uint64_t until = MIN(work->end, sweep->pass->judged.end);
    const uint64_t own_ns = until - MIN(MAX(from, sweep->pass->judged.start), until);
    if (!own_ns && !is_judged(sweep, work->start))
        return;
    study->busy_ns += own_ns;
    if (shape) {
        spend(&shape->judged, own_ns, span);
        spend(&study->kernels[shape->kernel].judged, own_ns, span);
        study->launches++;
        study->launches_in_graphs += (work->flags & WORK_IN_GRAPH) != 0;
    } else if (work->flags & WORK_IS_TRANSFER) {
        struct transfers *transfers = &study->transfers[work->transfer_class];
        spend(&transfers->alone, own_ns, span);
        study->paths.items[work->path].transfer_ns[work->transfer_class] += own_ns;
        transfers->downloads += (work->flags & WORK_TO_HOST) != 0;
        transfers->bytes += work->subject;
        transfers->ns += work->end - work->start;
    }
}

void pass_sweep(struct pass *pass)
{
    struct sweep *sweep = must(calloc(1, sizeof *sweep));
    sweep->pass = pass;
    sweep->study = pass->study;
    sweep->calls = (struct host_line){pass->calls, sorter_next(pass->calls)};
    sweep->ranges = (struct host_line){pass->ranges, sorter_next(pass->ranges)};
    for (const struct work_item *work; (work = sorter_next(pass->work));)
        sweep_work(sweep, work);
    sweep_gap(sweep, &(struct work_item){.start = pass->judged.end});
    array_free(&sweep->calls.open);
    array_free(&sweep->ranges.open);
    free(sweep);
}
