#include "analysis/study/pace.h"

#include <string.h>

static double read_counter(const struct counted_kernel *counted, const char *name, struct pace *pace)
{
    for (size_t i = 0; counted && i < counted->counters.count; i++) {
        const struct counter_summary *counter = &counted->counters.items[i];
        if (strcmp(counter->name, name) != 0 || !counter->count)
            continue;
        if (!pace->method || strcmp(pace->method, "exact") == 0)
            pace->method = counter_method(counter);
        return counter_mean(counter);
    }
    return NAN;
}

/* Leaves out what is unknown, and is unknown only if both are. */
static double add_known(double sum, double value)
{
    return isnan(sum) ? value : isnan(value) ? sum : sum + value;
}

struct pace kernel_pace(const struct study *study, size_t kernel)
{
    static const char *const flops_names[] = {
        [FP16] = "flops_fp16", [FP32] = "flops_fp32", [FP64] = "flops_fp64"};
    const struct tally_row *row = &study->summary->kernels.rows.items[kernel];
    const struct counted_kernel *counted = row->counted;
    const struct shape *shape = study->kernels[kernel].main_shape;
    struct pace pace = {.ns = row->time.total ? statistics_mean(&row->time) : NAN,
                        .flops = NAN,
                        .precision = FP32,
                        .peaks = device_peaks(shape ? shape->agent : &(struct trace_agent){0}),
                        .arithmetic_share = NAN};
    pace.bytes =
        read_counter(counted, "dram_read_bytes", &pace) + read_counter(counted, "dram_write_bytes", &pace);
    pace.memory_share = pace.bytes / pace.ns / pace.peaks.bytes;
    double most = 0;
    for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
        const double flops = read_counter(counted, flops_names[precision], &pace);
        pace.flops = add_known(pace.flops, flops);
        pace.arithmetic_share = fmax(pace.arithmetic_share, flops / pace.ns / pace.peaks.flops[precision]);
        if (flops > most) {
            most = flops;
            pace.precision = precision;
        }
    }
    pace.matrix_share = read_counter(counted, "matrix_busy", &pace) / 100;
    pace.occupancy = read_counter(counted, "occupancy", &pace) / 100;
    return pace;
}
