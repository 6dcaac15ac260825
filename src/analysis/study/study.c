#include "analysis/demangle.h"
#include "analysis/lookup.h"
#include "analysis/study/pass.h"
#include "base/must.h"

#include <string.h>
#include <wavetap/sdk.h>

struct shape_key {
    uint64_t kernel;
    struct geometry geometry;
};

struct symbol_note {
    ssize_t kernel;    /* -1 if it had not run when the summary was made */
    size_t last_shape; /* plus 1 */
    uint64_t shortest; /* where its histogram starts */
    float bins_per_log;
};

struct gathering {
    struct pass pass;
    const struct scan_listener *listener;
    struct symbol_note *symbols;
    uint64_t last_submitter;
    struct last_lookup scope, function;
    uint32_t *owed_bin; /* of the latest kernel, not yet counted */
};

static size_t activity_reach(struct study *study, const char *name)
{
    const size_t index = must_intern(&study->activity_names, name, strlen(name));
    must(array_reach(&study->activities, index))->name = intern_text(&study->activity_names, index);
    return index;
}

/* A key is the parent's number and then the name. */
static size_t path_reach(struct study *study, size_t parent, const char *name)
{
    const size_t size = sizeof parent + strlen(name);
    char *key = must(malloc(size + 1));
    strcpy(mempcpy(key, &parent, sizeof parent), name);
    const size_t index = must_intern(&study->path_keys, key, size);
    free(key);
    struct range_path *path = must(array_reach(&study->paths, index));
    path->name = intern_text(&study->path_keys, index) + sizeof parent;
    path->parent = parent;
    return index;
}

static bool has_geometry(const struct kernel_record *kernel, const struct geometry *geometry)
{
    return kernel->grid_x == geometry->grid[0] && kernel->grid_y == geometry->grid[1] &&
           kernel->grid_z == geometry->grid[2] && kernel->workgroup_x == geometry->workgroup[0] &&
           kernel->workgroup_y == geometry->workgroup[1] && kernel->workgroup_z == geometry->workgroup[2];
}

static size_t shape_reach(struct gathering *gathering, struct symbol_note *note,
                          const struct kernel_record *kernel)
{
    struct study *study = gathering->pass.study;
    if (note->last_shape && has_geometry(kernel, &study->shapes.items[note->last_shape - 1].geometry))
        return note->last_shape - 1;
    const struct trace_symbol *symbol = trace_symbol(gathering->pass.process, kernel->symbol);
    struct shape_key key = {(uint64_t)note->kernel,
                            {{kernel->grid_x, kernel->grid_y, kernel->grid_z},
                             {kernel->workgroup_x, kernel->workgroup_y, kernel->workgroup_z}}};
    if (study->shapes.count >= MOST_SHAPES && intern_find(&study->shape_keys, &key, sizeof key) < 0)
        key.geometry = (struct geometry){0};
    const size_t index = must_intern(&study->shape_keys, &key, sizeof key);
    if (index == study->shapes.count)
        *must(array_push(&study->shapes)) =
            (struct shape){key.kernel, key.geometry, trace_agent(gathering->pass.process, kernel->agent),
                           symbol->record.vgprs + symbol->record.accum_vgprs, kernel->lds_bytes};
    note->last_shape = index + 1;
    return index;
}

/* Gives the path that launched it. */
static ALWAYS_INLINE size_t gather_work(struct gathering *gathering, struct work_item work, uint64_t scope,
                                        uint64_t thread)
{
    struct pass *pass = &gathering->pass;
    const struct scope_note *note =
        &pass->scopes[look_up(&gathering->scope, &pass->process->scopes.index_by_id, scope)];
    if (note->kind != SCOPE_OUTSIDE_STEPS) {
        work.flags |= WORK_IN_STEP;
        pass->last_step_work_end = MAX(pass->last_step_work_end, work.end);
    }
    if (thread && thread != gathering->last_submitter)
        must(map_reach(&pass->submitters, (uint32_t)(gathering->last_submitter = thread)));
    pass->work_span.start = MIN(pass->work_span.start, work.start);
    pass->work_span.end = MAX(pass->work_span.end, work.end);
    pass->study->paths.items[note->path].device_ns += work.end - work.start;
    work.path = (uint32_t)note->path;
    *(struct work_item *)sorter_push(pass->work) = work;
    return note->path;
}

static void histogram_settle(struct gathering *gathering)
{
    if (gathering->owed_bin)
        ++*gathering->owed_bin;
}

/* Counts one kernel late: a store whose address awaits the logarithm would hold up the loads after it. */
static void histogram_add(struct gathering *gathering, const struct symbol_note *note, uint64_t duration)
{
    histogram_settle(gathering);
    const float bin = logf((float)MAX(duration, note->shortest) / (float)note->shortest) * note->bins_per_log;
    gathering->owed_bin =
        &gathering->pass.study->kernels[note->kernel].histogram[MIN((size_t)bin, HISTOGRAM_BINS - 1)];
}

static void visit_kernel(void *context, const struct kernel_record *kernel)
{
    struct gathering *gathering = context;
    struct pass *pass = &gathering->pass;
    struct study *study = pass->study;
    struct symbol_note *note =
        &gathering->symbols[map_get(&pass->process->symbols.index_by_id, kernel->symbol)];
    if (note->kernel < 0)
        return;
    struct work_item work = {kernel->start, interval_end(kernel->start, kernel->duration),
                             shape_reach(gathering, note, kernel), (uint16_t)kernel->range,
                             WORK_IS_KERNEL | (kernel->graph ? WORK_IN_GRAPH : 0)};
    statistics_add(&study->shapes.items[work.subject].time, kernel->duration);
    const size_t path = gather_work(gathering, work, kernel->scope, kernel->thread);
    study->paths.items[path].kernels++;
    *must(map_reach(&study->ns_by_path_and_kernel, path << 32 | (size_t)note->kernel)) += kernel->duration;
    histogram_add(gathering, note, kernel->duration);

    pass->kernels++;
    if (note->kernel == pass->anchor) {
        *must(array_push(&pass->step_marks)) = (struct interval){work.start, work.start};
        pass->kernels_at_first_anchor = pass->kernels_at_first_anchor ?: pass->kernels;
        pass->kernels_at_last_anchor = pass->kernels;
    }
}

static enum transfer_class transfer_class_of(const struct copy_record *copy)
{
    if (copy->bytes && copy->bytes < TINY_COPY_BYTES) /* some imported traces give no size */
        return TRANSFER_TINY;
    return copy->host_memory == WAVETAP_HOST_MEMORY_PAGEABLE ? TRANSFER_PAGEABLE
           : copy->host_memory == WAVETAP_HOST_MEMORY_PINNED ? TRANSFER_PINNED
                                                             : TRANSFER_OTHER;
}

static void visit_copy(void *context, const struct copy_record *copy)
{
    struct gathering *gathering = context;
    if (copy->direction == COPY_HOST_TO_HOST &&
        copy_device(gathering->pass.process, copy)->info.type != ROCPROFILER_AGENT_TYPE_GPU)
        return;
    struct work_item work = {copy->start, interval_end(copy->start, copy->duration), copy->bytes,
                             (uint16_t)copy->range, .transfer_class = transfer_class_of(copy)};
    if (copy->direction == COPY_HOST_TO_DEVICE)
        work.flags = WORK_IS_TRANSFER;
    else if (copy->direction == COPY_DEVICE_TO_HOST)
        work.flags = WORK_IS_TRANSFER | WORK_TO_HOST;
    gather_work(gathering, work, copy->scope, copy->thread);
}

static void gather_host(struct sorter *sorter, uint64_t start, uint64_t duration, size_t index, uint64_t id)
{
    *(struct host_item *)sorter_push(sorter) =
        (struct host_item){start, ~interval_end(start, duration), (uint32_t)index, (uint32_t)id};
}

static void visit_call(void *context, const struct call_record *call)
{
    struct gathering *gathering = context;
    struct pass *pass = &gathering->pass;
    gather_host(pass->calls, call->start, call->duration,
                look_up(&gathering->function, &pass->process->functions.index_by_id, call->function),
                call->thread);
}

static void visit_allocation(void *context, const struct allocation_record *allocation)
{
    struct pass *pass = context;
    gather_host(pass->calls, allocation->start, allocation->duration, pass->process->functions.all.count,
                allocation->thread);
}

static void visit_range(void *context, const struct trace_range *range)
{
    struct pass *pass = context;
    if (range->open.style == RANGE_MARK)
        return;
    const size_t scope = trace_scope(pass->process, range->open.scope)->index;
    gather_host(pass->ranges, range->open.start, range->duration, scope, range->open.correlation);
    struct range_path *path = &pass->study->paths.items[pass->scopes[scope].path];
    path->calls++;
    path->host_ns += range->duration;
    if (pass->scopes[scope].kind == SCOPE_OF_STEP)
        *must(array_push(&pass->step_marks)) =
            (struct interval){range->open.start, interval_end(range->open.start, range->duration)};
}

static void visit_progress(void *context)
{
    const struct gathering *gathering = context;
    gathering->listener->progress(gathering->listener->context);
}

static struct symbol_note *note_symbols(const struct study *study, const struct trace_process *process)
{
    struct symbol_note *notes = must(calloc(process->symbols.all.count, sizeof *notes));
    array_for_each(symbol, &process->symbols.all) {
        struct symbol_note *note = &notes[symbol->index];
        char *name = kernel_shown_name(symbol);
        note->kernel = intern_find(&study->kernel_names, name, strlen(name));
        free(name);
        if (note->kernel < 0)
            continue;
        const struct statistics *time = &study->summary->kernels.rows.items[note->kernel].time;
        note->shortest = time->min ?: 1;
        if (time->max > note->shortest)
            note->bins_per_log =
                (float)(HISTOGRAM_BINS / fmax(log((double)time->max / (double)note->shortest), 1e-6));
    }
    return notes;
}

static struct scope_note *note_scopes(struct study *study, const struct trace_process *process)
{
    struct scope_note *notes = must(calloc(process->scopes.all.count, sizeof *notes));
    for (size_t i = 1; i < process->scopes.all.count; i++) {
        const struct trace_scope *scope = &process->scopes.all.items[i];
        const struct scope_note *outer = &notes[scope->parent_index];
        notes[i].kind = outer->kind != SCOPE_OUTSIDE_STEPS                        ? SCOPE_INSIDE_STEP
                        : !scope->captured && steps_have_name(study, scope->name) ? SCOPE_OF_STEP
                                                                                  : SCOPE_OUTSIDE_STEPS;
        notes[i].path =
            path_reach(study, outer->path, notes[i].kind == SCOPE_OF_STEP ? study->step_name : scope->name);
    }
    return notes;
}

static size_t *note_functions(struct study *study, const struct trace_process *process)
{
    const size_t count = process->functions.all.count;
    size_t *activities = must(calloc(count + 1, sizeof *activities));
    for (size_t i = 1; i < count; i++)
        activities[i] = activity_reach(study, process->functions.all.items[i].name);
    activities[count] = activity_reach(study, "allocating and freeing");
    return activities;
}

/* `common` has what the passes of all processes share. */
static int study_add_process(const struct pass *common, struct trace_process *process,
                             const struct scan_listener *listener, struct error *error)
{
    struct study *study = common->study;
    struct gathering gathering = {*common, listener, note_symbols(study, process)};
    struct pass *pass = &gathering.pass;
    pass->process = process;
    pass->scopes = note_scopes(study, process);
    pass->activities = note_functions(study, process);
    const struct trace_visitor visitor = {.context = &gathering,
                                          .call = visit_call,
                                          .kernel = visit_kernel,
                                          .copy = visit_copy,
                                          .allocation = visit_allocation,
                                          .range = visit_range,
                                          .progress = listener ? visit_progress : NULL};
    const int status = trace_scan(study->summary->trace, process, &visitor, error);
    histogram_settle(&gathering);
    if (status == 0 && pass->work_span.end) {
        steps_lay_out(pass);
        pass_sweep(pass);
        steps_finish(pass);
        study->judged_ns += pass->judged.end - pass->judged.start;
        coverage_add(&study->judged, pass->judged.start, pass->judged.end - pass->judged.start);
    }
    sorter_clear(pass->work);
    sorter_clear(pass->calls);
    sorter_clear(pass->ranges);
    free(pass->scopes);
    free(pass->activities);
    map_free(&pass->submitters);
    array_free(&pass->step_marks);
    free(gathering.symbols);
    return status;
}

static int compare_shapes(const void *left, const void *right)
{
    const struct shape *a = left, *b = right;
    if (a->time.total != b->time.total)
        return a->time.total > b->time.total ? -1 : 1;
    return COMPARE(a->kernel, b->kernel) ?: memcmp(&a->geometry, &b->geometry, sizeof a->geometry);
}

static void study_finish(struct study *study)
{
    array_sort(&study->shapes, compare_shapes);
    array_for_each(shape, &study->shapes)
        study->kernels[shape->kernel].main_shape = study->kernels[shape->kernel].main_shape ?: shape;
    map_for_each(slot, &study->ns_by_path_and_kernel) {
        struct range_path *path = &study->paths.items[map_key(slot) >> 32];
        if (slot->value > path->main_kernel_ns) {
            path->main_kernel = (uint32_t)map_key(slot);
            path->main_kernel_ns = slot->value;
        }
    }
    for (size_t i = study->paths.count; i--;) {
        struct range_path *path = &study->paths.items[i], *outer = &study->paths.items[path->parent];
        path->idle_ns += path->own_idle.short_ns + path->own_idle.long_ns;
        if (!path->parent)
            continue;
        outer->kernels += path->kernels;
        outer->device_ns += path->device_ns;
        outer->idle_ns += path->idle_ns;
    }
    if (!study->steps.count) {
        free(study->step_name);
        study->step_name = NULL;
    }
}

struct study *study_create(const struct summary *summary, const char *step,
                           const struct scan_listener *listener, struct error *error)
{
    struct study *study = must(calloc(1, sizeof *study));
    study->summary = summary;
    study->kernels = must(calloc(summary->kernels.rows.count + 1, sizeof *study->kernels));
    array_for_each(row, &summary->kernels.rows)
        must_intern(&study->kernel_names, row->name, strlen(row->name));
    path_reach(study, 0, "(outside every range)");
    activity_reach(study, "(outside every traced call)");
    const struct pass common = {.study = study,
                                .work = sorter_create(sizeof(struct work_item), SORTER_BATCH_BYTES),
                                .calls = sorter_create(sizeof(struct host_item), SORTER_BATCH_BYTES),
                                .ranges = sorter_create(sizeof(struct host_item), SORTER_BATCH_BYTES),
                                .work_span.start = UINT64_MAX,
                                .anchor = steps_choose(study, step)};

    int status = 0;
    for (size_t i = 0; i < summary->trace->processes.count && status == 0; i++)
        status = study_add_process(&common, &summary->trace->processes.items[i], listener, error);
    sorter_free(common.work);
    sorter_free(common.calls);
    sorter_free(common.ranges);
    coverage_finish(&study->judged);
    if (status == 0 && step && study->step_name && !study->steps.count)
        status = error_set(error, "no process with device work has a range named '%s'", step);
    if (status < 0) {
        study_free(study);
        return NULL;
    }
    study_finish(study);
    return study;
}

void study_free(struct study *study)
{
    if (!study)
        return;
    free(study->kernels);
    free(study->step_name);
    array_free(&study->shapes);
    array_free(&study->paths);
    array_free(&study->activities);
    array_free(&study->steps);
    intern_free(&study->kernel_names);
    intern_free(&study->shape_keys);
    intern_free(&study->path_keys);
    intern_free(&study->activity_names);
    map_free(&study->ns_by_path_and_kernel);
    free(study);
}

char *study_path_name(const struct study *study, size_t path)
{
    enum { MOST_LEVELS = 8 };
    char *name = must(strdup(study->paths.items[path].name));
    for (size_t level = 1; level <= MOST_LEVELS && (path = study->paths.items[path].parent); level++) {
        char *inner = name;
        name = must_format("%s > %s", level < MOST_LEVELS ? study->paths.items[path].name : "...", inner);
        free(inner);
    }
    return name;
}
