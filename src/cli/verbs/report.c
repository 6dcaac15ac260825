#include "cli/report/report.h"

#include "cli/import/import.h"
#include "cli/verb.h"

#include <unistd.h>

static int print_report(struct trace *trace, bool as_json, const struct report_options *options,
                        struct error *error)
{
    struct summary *summary = report_read(trace, error);
    if (!summary)
        return -1;
    int status = 0;
    if (as_json) {
        status = report_print_json(summary, options->top, STDOUT_FILENO, error);
    } else {
        report_print_text(summary, options, stdout);
        if (fflush(stdout) != 0 || ferror(stdout))
            status = error_set_errno(error, "cannot write the report");
    }
    if (status == 0 && summary->gaps.damage)
        status = error_set(error, "%s", summary->gaps.damage);
    summary_free(summary);
    return status;
}

static int report_main(const struct verb *verb, int argc, char **argv)
{
    struct report_options options = {0};
    bool as_json = false;
    uint64_t top = UINT64_MAX;
    const struct option_spec specs[] = {
        {"json", .help = "Print JSON, with full names and times in nanoseconds", .flag = &as_json},
        {"top", .value_name = "N", .help = "Show only the first N rows of each table", .number = &top},
        {"full-names", .help = "Do not shorten names", .flag = &options.full_names},
        {"brief", .help = "Print the short summary that 'run' prints", .flag = &options.brief},
        {0}};
    word_list operands = options_parse(verb, specs, argc, argv);
    if (operands.count != 1)
        usage_error(verb, "name one trace, such as NAME.wavetap, or rocprofv3's results");
    if (!top)
        usage_error(verb, "--top needs a number from 1");
    options.top = top;

    struct error error;
    struct trace *trace = trace_open_any(operands.items[0], &error);
    array_free(&operands);
    if (!trace)
        return fail(&error);
    const int status = print_report(trace, as_json, &options, &error);
    trace_close(trace);
    return status < 0 ? fail(&error) : EXIT_SUCCESS;
}

const struct verb report_verb = {"report", "TRACE [options]", "Shows where a trace's time went", report_main};
