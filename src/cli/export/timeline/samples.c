/* Under a launcher, a track for each device that it sampled, and one there for each counter. */
#include "analysis/sample_curves.h"
#include "cli/export/timeline/timeline.h"

struct drawing {
    struct canvas *canvas;
    const struct trace_process *launcher;
    canvas_track process, *devices;
};

static uint64_t begin_track(void *context, const struct trace_agent *agent, const char *counter,
                            bool is_level)
{
    struct drawing *drawing = context;
    drawing->process =
        drawing->process
            ?: canvas_add_track(drawing->canvas, TRACK_OF_PROCESS, .name = "Sampled counters",
                                .pid = drawing->launcher->pid, .host = drawing->launcher->host);
    canvas_track *device = &drawing->devices[agent->index];
    char *label = agent_label(agent);
    *device = *device ?: canvas_add_track(drawing->canvas, TRACK_OF_DEVICE, drawing->process, label);
    free(label);
    return canvas_add_track(drawing->canvas, TRACK_OF_COUNTER, *device, counter,
                            .unit = is_level ? NULL : "per second");
}

/* A viewer cannot leave a hole in a counter, so a time with no samples is drawn below zero. */
static void put_value(void *context, uint64_t track, uint64_t time, double value)
{
    struct canvas *canvas = ((const struct drawing *)context)->canvas;
    canvas->put_value(canvas, track, time, isfinite(value) ? value : -1);
}

int timeline_write_samples(const struct summary *summary, struct trace_process *launcher,
                           struct canvas *canvas, struct error *error)
{
    struct drawing drawing = {canvas, launcher,
                              .devices = must(calloc(launcher->agents.all.count + 1, sizeof(canvas_track)))};
    const int status = sample_curves_draw(summary, launcher,
                                          &(struct curve_painter){&drawing, begin_track, put_value}, error);
    free(drawing.devices);
    return status;
}
