/* Finds a program's steps, from a range that repeats or else from the kernels that do. */
#include "analysis/study/pass.h"
#include "base/must.h"

#include <string.h>

enum {
    FEWEST_STEPS = 3,
    FEWEST_INFERRED_STEPS = 5,
    FEWEST_KERNELS_IN_INFERRED_STEP = 4,
    MOST_CANDIDATES = 200
};

/* The length of a name without a closing number, as in "step 12" or "ProfilerStep#12". */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length && strchr("0123456789 #_-=:/()[]", name[length - 1]))
        length--;
    return strpbrk(name + length, "0123456789") ? length : strlen(name);
}

bool steps_have_name(const struct study *study, const char *name)
{
    const size_t length = stem_length(name);
    return study->step_name && !study->steps_are_inferred && strlen(study->step_name) == length &&
           memcmp(study->step_name, name, length) == 0;
}

static bool sounds_like_step(const char *name)
{
    return strcasestr(name, "step") || strcasestr(name, "iter") || strcasestr(name, "batch");
}

static bool is_better_step(const struct tally_row *row, const struct tally_row *other)
{
    if (sounds_like_step(row->name) != sounds_like_step(other->name))
        return sounds_like_step(row->name);
    return row->range.kernel_ns > other->range.kernel_ns;
}

/* A step is a range that each process repeats, and that launches at least half of the kernels' time. */
static char *find_range(const struct summary *summary)
{
    struct tally stems = {0};
    array_for_each(range, &summary->ranges.rows) {
        char *name = must(strndup(range->name, stem_length(range->name)));
        const size_t index = tally_reach(&stems, name);
        stems.rows.items[index].time.count += range->time.count;
        stems.rows.items[index].range.kernel_ns += range->range.kernel_ns - range->range.captured_ns;
        free(name);
    }
    size_t working = 0;
    array_for_each(process, &summary->trace->processes)
        working += process->symbols.all.count > 1;
    const struct tally_row *best = NULL;
    array_for_each(stem, &stems.rows)
        if (stem->time.count >= FEWEST_STEPS * working &&
            stem->range.kernel_ns > summary->kernels.all.total / 2 && (!best || is_better_step(stem, best)))
            best = stem;
    char *name = best ? must(strdup(best->name)) : NULL;
    tally_free(&stems);
    return name;
}

/* In N steps, nearly every kernel runs a multiple of N times, or a few more while the program starts.
 * Gives a kernel that ran N times, for the largest such N. */
static ssize_t find_anchor(const struct tally *kernels)
{
    ssize_t anchor = -1;
    uint64_t most = FEWEST_INFERRED_STEPS - 1;
    for (size_t i = 0; i < MIN(kernels->rows.count, MOST_CANDIDATES); i++) {
        const uint64_t steps = kernels->rows.items[i].time.count;
        if (steps <= most || steps * FEWEST_KERNELS_IN_INFERRED_STEP > kernels->all.count)
            continue;
        double launches = 0, ns = 0;
        array_for_each(row, &kernels->rows) {
            if (row->time.count >= steps && row->time.count % steps <= steps / 10) {
                launches += (double)row->time.count;
                ns += (double)row->total_ns;
            }
        }
        if (launches >= 0.9 * (double)kernels->all.count && ns >= 0.9 * (double)kernels->all.total) {
            anchor = (ssize_t)i;
            most = steps;
        }
    }
    return anchor;
}

ssize_t steps_choose(struct study *study, const char *wanted)
{
    if (wanted) {
        study->step_name = strcmp(wanted, "none") == 0 ? NULL : must(strndup(wanted, stem_length(wanted)));
        return -1;
    }
    study->step_name = find_range(study->summary);
    const ssize_t anchor = study->step_name ? -1 : find_anchor(&study->summary->kernels);
    if (anchor >= 0) {
        study->step_name = must(strdup(study->summary->kernels.rows.items[anchor].name));
        study->steps_are_inferred = true;
    }
    return anchor;
}

/* The first steps are warm-up while they take over twice the median, but most steps never are. */
static size_t count_warm_up(const struct interval *marks, size_t count)
{
    uint64_t *lengths = must(calloc(count, sizeof *lengths));
    for (size_t i = 0; i < count; i++)
        lengths[i] = marks[i].end - marks[i].start;
    qsort(lengths, count, sizeof *lengths, compare_times);
    const uint64_t median = lengths[count / 2];
    free(lengths);
    size_t slow = 0;
    while (slow < (count - 1) / 2 && (marks[slow].end - marks[slow].start) / 2 > median)
        slow++;
    return slow;
}

/* Kernels with launch counts that share a factor may still have run one after the other. */
static bool marks_cover_work(const struct pass *pass)
{
    return pass->step_marks.count >= FEWEST_STEPS &&
           (double)(pass->kernels_at_last_anchor - pass->kernels_at_first_anchor) >=
               0.7 * (double)pass->kernels;
}

void steps_lay_out(struct pass *pass)
{
    struct study *study = pass->study;
    pass->first_step = study->steps.count;
    pass->judged = pass->work_span;
    array_sort(&pass->step_marks, compare_times);
    struct interval *marks = pass->step_marks.items;
    size_t count = pass->step_marks.count;
    if (study->steps_are_inferred) {
        count = marks_cover_work(pass) ? count - 1 : 0;
        for (size_t i = 0; i < count; i++)
            marks[i].end = marks[i + 1].start;
    }
    if (!count || !pass->work_span.end)
        return;

    const size_t warm_up = count_warm_up(marks, count);
    pass->judged =
        (struct interval){marks[warm_up].start, MAX(marks[count - 1].end, pass->last_step_work_end)};
    for (size_t i = 0; i < count; i++)
        *must(array_push(&study->steps)) = (struct step){
            pass->process->pid, (uint32_t)i + 1, marks[i],
            study->steps_are_inferred ? (struct interval){0} : marks[i], .is_warm_up = i < warm_up};
}

void steps_finish(struct pass *pass)
{
    struct study *study = pass->study;
    for (size_t i = pass->first_step; i < study->steps.count; i++) {
        struct step *step = &study->steps.items[i];
        if (step->number > 1)
            step->span.start = step[-1].span.end;
        step->span.end = MAX(step->span.start, step->span.end);
        if (!step->is_warm_up) {
            batches_add(&study->step_length, step->span.end - step->span.start);
            batches_add(&study->step_busy, step->busy_ns);
        }
    }
}
