#include "analysis/sampled/clock_fit.h"

#include "base/must.h"

#include <math.h>

/* The search starts with wide strides, since the gaps between launches make a narrow one's slope erratic. */
static const double strides_ns[] = {32000, 16000, 8000, 4000, 2000, 1000, 1000};
static const double LIKELY_SHIFT_NS = 20000;
static const double ASSUMED_DEVIATION_NS = 2000; /* where the counts say nothing of the clocks */

/* How each equation's left side changes for each nanosecond added to its shift. */
static double *find_slopes(const struct clock_fit *clocks, const struct fit *fit, double stride)
{
    double *slopes = must(calloc(fit->equations->all.count + 1, sizeof *slopes));
    struct equations shifted = {0};
    for (int side = -1; side <= 1; side += 2) {
        equations_write(&shifted, fit->evidence, fit->terms, clocks->shifts, side * stride);
        for (size_t i = 0; i < shifted.all.count; i++)
            slopes[i] +=
                side * equation_evaluate(&shifted, &shifted.all.items[i], fit->unknowns) / (2 * stride);
    }
    equations_free(&shifted);
    return slopes;
}

double *clock_fit_sensitivity(const struct clock_fit *clocks, const struct fit *fit)
{
    double *slopes = find_slopes(clocks, fit, strides_ns[COUNT_OF(strides_ns) - 1]);
    double *changes = fit_solve_for(fit, slopes);
    free(slopes);
    return changes;
}

/* One unknown's normal equation. */
struct pull {
    double force, stiffness;
};

static double step_of(struct pull pull, double position, double limit)
{
    const double belief = 1 / (LIKELY_SHIFT_NS * LIKELY_SHIFT_NS);
    return fmin(fmax((pull.force - belief * position) / (fmax(pull.stiffness, 0) + belief), -limit), limit);
}

static void add_pull(struct pull *pull, double weight, double slope, double residual)
{
    pull->force += weight * slope * residual;
    pull->stiffness += weight * slope * slope;
}

/* Uneven paces can mimic much of a shift that is common to all, so only the rest of its slope counts. */
static double step_together(struct clock_fit *clocks, const struct fit *fit, const double *slopes,
                            double limit)
{
    double *mimicry = fit_solve_for(fit, slopes);
    struct pull pull = {0};
    for (size_t i = 0; i < fit->equations->all.count; i++) {
        add_pull(&pull, fit->weights[i], slopes[i], fit->residuals[i]);
        pull.stiffness -= fit->weights[i] * slopes[i] *
                          equation_evaluate(fit->equations, &fit->equations->all.items[i], mimicry);
    }
    free(mimicry);
    clocks->deviation = fmin(1 / sqrt(fmax(pull.stiffness, 0)), ASSUMED_DEVIATION_NS);
    return step_of(pull, clocks->shifts[0].offset, limit);
}

static void step(struct clock_fit *clocks, const struct fit *fit, double stride)
{
    const size_t count = fit->evidence->clocks.count;
    double *slopes = find_slopes(clocks, fit, stride);
    for (size_t i = 0; i < fit->equations->all.count; i++)
        if (fit->equations->all.items[i].has_overlap) /* its launches' paces are too uneven to tell time by */
            slopes[i] = 0;
    struct pull *offsets = must(calloc(2 * count, sizeof *offsets)), *drifts = offsets + count, all = {0};
    for (size_t i = 0; i < fit->equations->all.count; i++) {
        const struct reading *reading = fit->equations->all.items[i].reading;
        const double drift_slope = slopes[i] * place_on_clock(fit->evidence, reading);
        add_pull(&all, fit->weights[i], slopes[i], fit->residuals[i]);
        add_pull(&offsets[reading->clock], fit->weights[i], slopes[i], fit->residuals[i]);
        add_pull(&drifts[reading->clock], fit->weights[i], drift_slope, fit->residuals[i]);
    }
    const double together = step_together(clocks, fit, slopes, stride) - step_of(all, 0, stride);
    for (size_t i = 0; i < count; i++) {
        clocks->shifts[i].offset += together + step_of(offsets[i], 0, stride);
        clocks->shifts[i].drift += step_of(drifts[i], clocks->shifts[i].drift, stride);
    }
    free(offsets);
    free(slopes);
}

void clock_fit_find(struct clock_fit *clocks, struct fit *fit, struct equations *equations)
{
    fit_improve(fit);
    for (size_t i = 0; i < COUNT_OF(strides_ns); i++) {
        fit_improve(fit);
        step(clocks, fit, strides_ns[i]);
        equations_write(equations, fit->evidence, fit->terms, clocks->shifts, 0);
    }
}
