/* The counters that a launcher sampled, as curves under each device's name. */
#include "base/must.h"
#include "cli/page/page.h"

#include <math.h>

struct counter_curve {
    size_t number;
    uint64_t end; /* of its last sample */
};

struct sample_scan {
    struct curves *curves;
    const struct summary *summary;
    const struct trace_process *launcher;
    struct intern names;                 /* "DEVICE COUNTER", as several series can hold one counter */
    ARRAY(struct counter_curve) by_name; /* in their order */
    size_t (*name_of)[SERIES_WIDTH];     /* by series, plus 1 once it is known */
};

static size_t reach_name(struct sample_scan *scan, const struct trace_series *series, unsigned member)
{
    const struct trace_agent *agent = trace_agent(scan->launcher, series->record.agent);
    char *name = must_format("%zu %s", agent->index, series->names[member]);
    const ssize_t index = intern_add(&scan->names, name, strlen(name));
    free(must(index < 0 ? NULL : name));
    if ((size_t)index < scan->by_name.count)
        return (size_t)index;

    char *label = agent_label(agent);
    char *group = scan->summary->trace->launchers.count > 1
                      ? must_format("Counters of %s on %.60s, sampled by process %u", label,
                                    scan->launcher->host, scan->launcher->pid)
                      : must_format("Counters of %s", label);
    must(array_push(&scan->by_name))->number =
        curves_create(scan->curves, group, series->names[member],
                      series->record.levels >> member & 1 ? CURVE_OF_LEVEL : CURVE_OF_RATE);
    free(group);
    free(label);
    return (size_t)index;
}

static void visit_sample(void *context, const struct sample_record *sample)
{
    struct sample_scan *scan = context;
    const struct trace_series *series = trace_series(scan->launcher, sample->series);
    const uint64_t end = interval_end(sample->start, sample->duration);
    if (!sample->duration || end <= scan->summary->span.start || sample->start >= scan->summary->span.end)
        return;
    for (unsigned i = 0; i < series->count; i++) {
        size_t *name = &scan->name_of[series->index][i];
        *name = *name ?: 1 + reach_name(scan, series, i);
        struct counter_curve *curve = &scan->by_name.items[*name - 1];
        if (curve->end && curve->end < sample->start)
            curves_add(scan->curves, curve->number, curve->end, NAN);
        const double scale = series->record.levels >> i & 1 ? 1 : 1e9 / (double)sample->duration;
        curves_add(scan->curves, curve->number, sample->start, scale * sample_value(sample, i));
        curve->end = end;
    }
}

int page_draw_samples(struct curves *curves, const struct summary *summary, struct trace_process *launcher,
                      struct error *error)
{
    if (launcher->series.all.count <= 1)
        return 0;
    struct sample_scan scan = {curves, summary, launcher,
                               .name_of = must(calloc(launcher->series.all.count, sizeof *scan.name_of))};
    const int status =
        trace_scan(summary->trace, launcher, &(struct trace_visitor){&scan, .sample = visit_sample}, error);
    array_for_each(curve, &scan.by_name)
        curves_add(curves, curve->number, curve->end, NAN);
    intern_free(&scan.names);
    array_free(&scan.by_name);
    free(scan.name_of);
    return status;
}
