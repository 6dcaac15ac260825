#include "cli/report/report.h"

#include "cli/import/import.h"
#include "cli/naming_options.h"
#include "cli/verb.h"

#include <unistd.h>

struct request {
    struct report_options options;
    bool as_json;
    const char *step;
};

static int present(const struct study *study, struct request request, struct error *error)
{
    struct verdicts verdicts = verdicts_reach(study);
    request.options.verdicts = &verdicts;
    int status = 0;
    if (request.as_json) {
        status = report_print_json(study->summary, &request.options, STDOUT_FILENO, error);
    } else {
        report_print_text(study->summary, &request.options, stdout);
        if (fflush(stdout) != 0 || ferror(stdout))
            status = error_set_errno(error, "cannot write the report");
    }
    verdicts_free(&verdicts);
    return status;
}

static int print_report(struct trace *trace, const struct request *request, struct error *error)
{
    struct summary *summary = naming_apply(trace, error) < 0 ? NULL : report_read(trace, error);
    struct study *study = summary ? report_study(summary, request->step, error) : NULL;
    int status = study ? present(study, *request, error) : -1;
    if (status == 0 && summary->gaps.damage)
        status = error_set(error, "%s", summary->gaps.damage);
    study_free(study);
    summary_free(summary);
    return status;
}

static int report_main(const struct verb *verb, int argc, char **argv)
{
    struct request request = {0};
    const char *view = NULL;
    uint64_t top = UINT64_MAX;
    const struct option_spec specs[] = {
        {"by", 0, "VIEW", "Show one view: kernel, range, step, api or rank", .text = &view},
        {"step", 0, "RANGE", "The range that marks a step, or 'none' to judge the whole run",
         .text = &request.step},
        {"json", .help = "Print JSON, with full names and times in nanoseconds", .flag = &request.as_json},
        {"top", .value_name = "N", .help = "Show only the first N rows of each table", .number = &top},
        {"full-names", .help = "Do not shorten names", .flag = &request.options.full_names},
        {"brief", .help = "Print the short summary that 'run' prints", .flag = &request.options.brief},
        {0}};
    const struct option_group groups[] = {{"Options", specs}, naming_options(true)};
    word_list operands = options_parse_groups(verb, groups, COUNT_OF(groups), false, argc, argv);
    if (operands.count != 1)
        usage_error(verb, "name one trace, such as NAME.wavetap, or rocprofv3's results");
    if (!top)
        usage_error(verb, "--top needs a number from 1");
    request.options.top = top;
    request.options.view = view ? view_find(view) : NULL;
    if (view && !request.options.view)
        usage_error(verb, "'%s' is no view: choose kernel, range, step, api or rank", view);

    struct error error;
    if (naming_check(&error) < 0)
        usage_error(verb, "%s", error.text);
    struct trace *trace = trace_open_any(operands.items[0], &error);
    array_free(&operands);
    if (!trace)
        return fail(&error);
    const int status = print_report(trace, &request, &error);
    trace_close(trace);
    return status < 0 ? fail(&error) : EXIT_SUCCESS;
}

const struct verb report_verb = {"report", "TRACE [options]",
                                 "Shows where a trace's time went, and what to change", report_main};
