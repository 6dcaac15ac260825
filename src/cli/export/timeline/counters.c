/* Under each device, a track for each counter, which has a kernel's value while that kernel runs. */
#include "cli/export/timeline/timeline.h"

/* A reading of one track sorts just before the next. */
struct reading {
    uint64_t agent, counter, start, end, value;
};

void timeline_gather_count(void *context, const struct count_record *count)
{
    const struct timeline *timeline = context;
    if (count->method != COUNT_WANTED && isfinite(count_value(count)))
        sorter_add(timeline->readings,
                   &(struct reading){trace_agent(timeline->process, count->agent)->index,
                                     trace_counter(timeline->process, count->counter)->index, count->start,
                                     interval_end(count->start, count->duration), count->value});
}

struct sorter *timeline_create_readings(void)
{
    return sorter_create(sizeof(struct reading), SORTER_BATCH_BYTES);
}

void timeline_write_counters(struct timeline *timeline)
{
    struct canvas *canvas = timeline->canvas;
    canvas_track track = 0;
    for (const struct reading *next = sorter_next(timeline->readings); next;) {
        const struct reading reading = *next;
        track =
            track
                ?: canvas_add_track(canvas, TRACK_OF_COUNTER, timeline_device_track(timeline, reading.agent),
                                    timeline->process->counters.all.items[reading.counter].name);
        canvas->put_value(canvas, track, reading.start,
                          count_value(&(struct count_record){.value = reading.value}));
        next = sorter_next(timeline->readings);
        const bool goes_on = next && next->agent == reading.agent && next->counter == reading.counter;
        if (reading.end > reading.start && (!goes_on || next->start > reading.end))
            canvas->put_value(canvas, track, reading.end, 0);
        track = goes_on ? track : 0;
    }
}
