/* Every table has its numbers first and its names last, so that a long name never pushes a number away. */
#include "base/text.h"
#include "analysis/whole_job.h"
#include "base/must.h"
#include "cli/report/counters.h"
#include "cli/report/hot_code.h"
#include "cli/report/job.h"
#include "cli/report/report.h"
#include "cli/table.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BRIEF_WIDTH = 80, FULL_WIDTH = 120, WIDTH_FOR_SPREAD = 100 };

/* The most rows in the brief form. */
enum { BRIEF_RUNS = 2, BRIEF_CALLS = 3, BRIEF_RANGES = 5, BRIEF_PROCESS_GAPS = 6 };

static void print_cut(const struct page *page, const char *prefix, const char *text)
{
    const size_t room =
        page->options->brief ? MAX(page->width, 2 * strlen(prefix)) - strlen(prefix) : SIZE_MAX;
    char *shown = must(text_for_terminal(text, room, NULL));
    fprintf(page->stream, "%s%s\n", prefix, shown);
    free(shown);
}

static void add_duration(struct table *table, double ns)
{
    table_add(table, readable_duration(ns).text);
}

static void add_count(struct table *table, uint64_t count)
{
    table_add(table, readable_count(count).text);
}

/* Launchers that ran one command to one end, as most ranks of a job do. */
struct outcome {
    const struct trace_process *launcher;
    size_t count;
    uint64_t longest_ns;
};

static void print_outcome(const struct page *page, const struct outcome *outcome)
{
    const struct trace_process *launcher = outcome->launcher;
    const int status = (int)launcher->outcome.wait_status;
    const struct readable wall = readable_duration((double)outcome->longest_ns);
    print_cut(page, "Command: ", launcher->command);
    fputs("Outcome: ", page->stream);
    if (outcome->count > 1)
        fprintf(page->stream, "%s times, ", readable_count(outcome->count).text);
    const char *after = outcome->count > 1 ? "within" : "after";
    if (!launcher->has_outcome)
        fputs(launcher->ending == TRACE_RUNNING ? "still running\n"
                                                : "unknown, as wavetap was stopped first\n",
              page->stream);
    else if (WIFSIGNALED(status))
        fprintf(page->stream, "killed by signal %d (%s) %s %s\n", WTERMSIG(status),
                strsignal(WTERMSIG(status)), after, wall.text);
    else
        fprintf(page->stream, "exited with status %d %s %s\n", WEXITSTATUS(status), after, wall.text);
}

static int compare_outcomes(const void *left, const void *right)
{
    const struct outcome *a = left, *b = right;
    return !!b->launcher->outcome.wait_status - !!a->launcher->outcome.wait_status
               ?: COMPARE(a->launcher, b->launcher);
}

/* Failures come first, so that a short summary never hides one. */
static void print_outcomes(const struct page *page)
{
    ARRAY(struct outcome) outcomes = {0};
    struct intern keys = {0};
    array_for_each(launcher, &page->summary->trace->launchers) {
        char *key = must_format("%d %d %d %s", launcher->has_outcome, launcher->ending == TRACE_RUNNING,
                                (int)launcher->outcome.wait_status, launcher->command);
        struct outcome *outcome = must(array_reach(&outcomes, must_intern(&keys, key, strlen(key))));
        *outcome = (struct outcome){outcome->launcher ?: launcher, outcome->count + 1,
                                    MAX(outcome->longest_ns, launcher->outcome.duration)};
        free(key);
    }
    array_sort(&outcomes, compare_outcomes);
    const size_t shown = page_rows(page, outcomes.count, BRIEF_RUNS);
    for (size_t i = 0; i < shown; i++)
        print_outcome(page, &outcomes.items[i]);
    if (shown < outcomes.count)
        fprintf(page->stream, "         and %zu more\n", outcomes.count - shown);
    intern_free(&keys);
    array_free(&outcomes);
}

static void print_run(const struct page *page)
{
    const struct trace *trace = page->summary->trace;
    print_outcomes(page);
    if (!trace->launchers.count && trace->processes.count)
        print_cut(page, "Command: ", trace->processes.items[0].command);

    char *path = must(text_for_terminal(trace->path, SIZE_MAX, NULL));
    fprintf(page->stream, "Trace:   %s (%s", path,
            trace->is_imported ? "rocprofv3's results" : readable_size((double)trace->size).text);
    if (trace->processes.count > 1)
        fprintf(page->stream, ", %s processes", readable_count(trace->processes.count).text);
    fputs(")\n", page->stream);
    free(path);
}

static void print_processes(const struct page *page)
{
    static const struct table_column columns[] = {
        {"Pid"}, {"Parent"}, {"Dropped"}, {"Ending", TABLE_TEXT}, {"Command", TABLE_ELASTIC}};
    const trace_process_list *processes = &page->summary->trace->processes;
    if (page->options->brief || processes->count < 2)
        return;
    struct table *table = table_create(columns, COUNT_OF(columns));
    const size_t shown = MIN(processes->count, page->options->top);
    for (const struct trace_process *process = processes->items; process < processes->items + shown;
         process++) {
        table_addf(table, "%" PRIu32, process->pid);
        table_addf(table, "%" PRIu32, process->parent_pid);
        add_count(table, process->dropped);
        table_add(table, ending_name(process));
        table_add(table, process->command);
    }
    print_heading(page, "Processes");
    print_table(page, table, shown, processes->count);
}

static void print_devices(const struct page *page)
{
    static const struct table_column columns[] = {
        {"Busy"}, {"Time"}, {"Idle"}, {"Span"}, {"Device", TABLE_ELASTIC}};
    struct table *table = NULL;
    array_for_each(device, &page->summary->devices.all) {
        if (!device_worked(device))
            continue;
        table = table ?: table_create(columns, COUNT_OF(columns));
        const uint64_t busy = device->busy.covered, span = device->busy.span.end - device->busy.span.start;
        table_add(table, readable_share((double)busy, (double)span).text);
        add_duration(table, (double)busy);
        add_duration(table, (double)(span - busy));
        add_duration(table, (double)span);
        table_add(table, device->label);
    }
    if (!table)
        return;
    print_heading(page, "Devices");
    fputs(": busy and idle over the span from each one's first work to its last", page->stream);
    print_table(page, table, 0, 0);
}

/* The table of kernels or of calls. */
static struct table *timing_table(const struct page *page, const struct tally *tally, size_t shown)
{
    static const struct table_column narrow[] = {
        {"Share"}, {"Total"}, {"Calls"}, {"Mean"}, {"Name", TABLE_ELASTIC}};
    static const struct table_column wide[] = {{"Share"}, {"Total"}, {"Calls"},  {"Mean"},
                                               {"Min"},   {"Max"},   {"StdDev"}, {"Name", TABLE_ELASTIC}};
    struct table *table =
        page->shows_spread ? table_create(wide, COUNT_OF(wide)) : table_create(narrow, COUNT_OF(narrow));
    for (const struct tally_row *row = tally->rows.items; row < tally->rows.items + shown; row++) {
        table_add(table, readable_share((double)row->total_ns, (double)tally->all.total).text);
        add_duration(table, (double)row->total_ns);
        add_count(table, row->time.count);
        add_duration(table, statistics_mean(&row->time));
        if (page->shows_spread) {
            add_duration(table, (double)row->time.min);
            add_duration(table, (double)row->time.max);
            add_duration(table, statistics_deviation(&row->time));
        }
        table_add(table, row->name);
    }
    return table;
}

static void print_kernels(const struct page *page)
{
    const struct tally *kernels = &page->summary->kernels;
    if (!kernels->rows.count)
        return;
    const size_t shown = page_rows(page, kernels->rows.count, BRIEF_KERNELS);
    struct table *table = timing_table(page, kernels, shown);
    shorten_names(page, table, kernels, shown);
    print_heading(page, "Kernels");
    fprintf(page->stream, ": %s in %s launch%s", readable_duration((double)kernels->all.total).text,
            readable_count(kernels->all.count).text, kernels->all.count == 1 ? "" : "es");
    print_table(page, table, shown, kernels->rows.count);
}

static void print_copies(const struct page *page)
{
    static const struct table_column columns[] = {
        {"Total"}, {"Calls"}, {"Size"}, {"Rate"}, {"Kind", TABLE_ELASTIC}};
    const struct tally *copies = &page->summary->copies;
    if (!copies->rows.count)
        return;
    struct table *table = table_create(columns, COUNT_OF(columns));
    array_for_each(row, &copies->rows) {
        add_duration(table, (double)row->total_ns);
        add_count(table, row->time.count);
        /* rocprofv3's CSV files do not give the sizes. */
        table_add(table, row->bytes ? readable_size((double)row->bytes).text : "-");
        table_add(table, !row->bytes ? "-" : readable_rate((double)row->bytes, (double)row->total_ns).text);
        table_add(table, row->name);
    }
    print_heading(page, "Copies and fills");
    print_table(page, table, 0, 0);
}

static void print_memory(const struct page *page)
{
    static const struct table_column columns[] = {{"Peak"}, {"Total"}, {"Calls"}, {"Device", TABLE_ELASTIC}};
    const struct tally *allocations = &page->summary->allocations;
    if (!allocations->rows.count)
        return;
    struct table *table = table_create(columns, COUNT_OF(columns));
    array_for_each(device, &page->summary->devices.all) {
        if (!device->allocations)
            continue;
        table_add(table, readable_size((double)device->peak_bytes).text);
        table_add(table, readable_size((double)device->allocated_bytes).text);
        add_count(table, device->allocations);
        table_add(table, device->label);
    }
    print_heading(page, "Allocations");
    if (allocations->all.total)
        fprintf(page->stream, ": %s allocating and freeing",
                readable_duration((double)allocations->all.total).text);
    print_table(page, table, 0, 0);
}

static void print_calls(const struct page *page)
{
    const struct summary *summary = page->summary;
    if (!summary->calls.rows.count)
        return;
    const size_t shown = page_rows(page, summary->calls.rows.count, BRIEF_CALLS);
    print_heading(page, "API calls");
    fprintf(page->stream, ": %s submitting, %s waiting", readable_duration((double)summary->submit_ns).text,
            readable_duration((double)summary->wait_ns).text);
    print_table(page, timing_table(page, &summary->calls, shown), shown, summary->calls.rows.count);
}

static void print_ranges(const struct page *page)
{
    static const struct table_column columns[] = {
        {"Host"}, {"Calls"}, {"Device"}, {"Kernels"}, {"Name", TABLE_ELASTIC}};
    const struct tally *ranges = &page->summary->ranges;
    if (!ranges->rows.count)
        return;
    const size_t shown = page_rows(page, ranges->rows.count, BRIEF_RANGES);
    struct table *table = table_create(columns, COUNT_OF(columns));
    for (const struct tally_row *row = ranges->rows.items; row < ranges->rows.items + shown; row++) {
        add_duration(table, (double)row->total_ns);
        add_count(table, row->time.count);
        add_duration(table, (double)(row->range.kernel_ns + row->range.copy_ns));
        add_count(table, row->range.kernels);
        table_addf(table, "%s%s", row->name, row->range.unfinished ? " (unfinished)" : "");
    }
    print_heading(page, "Ranges");
    fputs(": with the device work launched inside them", page->stream);
    print_table(page, table, shown, ranges->rows.count);
}

static void print_marks(const struct page *page)
{
    static const struct table_column columns[] = {{"Calls"}, {"Name", TABLE_ELASTIC}};
    const struct tally *marks = &page->summary->marks;
    /* The brief form has room for marks only when there is little else. */
    if (!marks->rows.count || (page->options->brief && page->summary->kernels.rows.count))
        return;
    const size_t shown = page_rows(page, marks->rows.count, BRIEF_RANGES);
    struct table *table = table_create(columns, COUNT_OF(columns));
    for (size_t i = 0; i < shown; i++) {
        add_count(table, marks->rows.items[i].time.count);
        table_add(table, marks->rows.items[i].name);
    }
    print_heading(page, "Marks");
    print_table(page, table, shown, marks->rows.count);
}

static void print_whole_tally(const struct page *page, const char *title, const struct tally *tally,
                              size_t brief)
{
    const size_t shown = page_rows(page, tally->rows.count, brief);
    if (!shown)
        return;
    struct page without_spread = *page;
    without_spread.shows_spread = false;
    print_heading(page, title);
    print_table(page, timing_table(&without_spread, tally, shown), shown, tally->rows.count);
}

static void print_whole_job(const struct page *page)
{
    struct whole_job job;
    if (!whole_job_total(page->summary, &job))
        return;
    print_whole_tally(page, "Kernels of the whole job", &job.kernels, BRIEF_CALLS);
    print_whole_tally(page, "Copies and fills of the whole job", &job.copies, 0);
    print_whole_tally(page, "API calls of the whole job", &job.calls, 0);
    print_whole_tally(page, "Ranges of the whole job", &job.ranges, BRIEF_CALLS);
    whole_job_free(&job);
}

/* Last, where they cannot scroll out of sight. */
static void print_gaps(const struct page *page)
{
    const struct gaps *gaps = &page->summary->gaps;
    if (gaps->all.count)
        fputc('\n', page->stream);
    size_t of_processes = 0;
    array_for_each(gap, &gaps->all)
        if (gap->kind != GAP_OF_PROCESS || !page->options->brief || ++of_processes <= BRIEF_PROCESS_GAPS)
            terminal_print_wrapped(page->stream, page->width,
                                   gap->kind == GAP_NOTE ? "Note:    " : "Missing: ", gap->text);
    if (of_processes > BRIEF_PROCESS_GAPS)
        fprintf(page->stream, "Missing: %zu more such lines about processes, which 'wavetap report' lists\n",
                of_processes - BRIEF_PROCESS_GAPS);
}

void report_print_text(const struct summary *summary, const struct report_options *options, FILE *stream)
{
    struct page page = {.summary = summary,
                        .options = options,
                        .stream = stream,
                        .width = terminal_width(stream, options->brief ? BRIEF_WIDTH : FULL_WIDTH),
                        .is_terminal = isatty(fileno(stream))};
    page.shows_spread = !options->brief && (page.width >= WIDTH_FOR_SPREAD || options->full_names);
    if (options->view) {
        struct sheet sheet = options->view->make(options->verdicts->study, options->top);
        sheet_print(&sheet, options->view->title, options->view->remark, stream,
                    options->full_names ? SIZE_MAX : page.width);
        sheet_free(&sheet);
        print_gaps(&page);
        return;
    }
    print_run(&page);
    job_print_lines(&summary->ranks, stream);
    print_processes(&page);
    print_devices(&page);
    print_kernels(&page);
    counters_print(&page);
    hot_code_print(&page);
    print_copies(&page);
    print_memory(&page);
    print_calls(&page);
    print_ranges(&page);
    print_marks(&page);
    print_whole_job(&page);
    verdicts_print(options->verdicts, options->brief, stream, page.width);
    print_gaps(&page);
}
