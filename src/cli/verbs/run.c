#include "cli/run/run.h"

#include "base/must.h"
#include "cli/export/export.h"
#include "cli/report/report.h"
#include "cli/run/counting.h"
#include "cli/run/folder.h"
#include "cli/run/long_jobs.h"
#include "cli/run/program.h"
#include "cli/run/selection_options.h"
#include "cli/run/thread_tracing.h"
#include "cli/run/tracing_options.h"
#include "cli/verb.h"
#include "inject/recorder/settings.h"
#include "trace/format.h"
#include "trace/pack.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct output {
    const char *folder, *name;
    struct export_request exports;
    bool quiet;
};

static char *trace_name(const struct output *output, const char *program)
{
    if (!output->name)
        return must_format("%s-%d", basename(program), getpid());
    const size_t length = strlen(output->name), suffix = strlen(TRACE_SUFFIX);
    const bool has_suffix = length > suffix && strcmp(output->name + length - suffix, TRACE_SUFFIX) == 0;
    return must(strndup(output->name, has_suffix ? length - suffix : length));
}

/* Whatever fails here, the status stays the program's: its work is done, and the trace is on disk. */
static void present(const struct run *run, const struct output *output)
{
    if (output->quiet && !output->exports.formats.count)
        return;
    struct error error;
    struct trace *trace = trace_open(run->trace_path, &error);
    struct summary *summary = trace ? report_read(trace, &error) : NULL;
    if (summary && !output->quiet)
        report_print_brief(summary, stderr);
    if (!summary || (output->exports.formats.count && export_write(summary, &output->exports, &error) < 0))
        say("%s", error.text);
    summary_free(summary);
    trace_close(trace);
}

static int prepare(struct run *run, const struct output *output, struct error *error)
{
    if (environment_load_sdk(&run->environment, error) < 0 ||
        environment_preload(&run->environment, RECORDER_FILE, error) < 0)
        return -1;
    if (run->recorded & RECORDED_RCCL_CALLS &&
        environment_preload(&run->environment, "libwavetap-nccl.so", error) < 0)
        return -1;
    char *name = trace_name(output, run->command.items[0]);
    run->trace_path = trace_folder_claim(output->folder, name, error);
    free(name);
    return run->trace_path ? run_begin(run, error) : -1;
}

static int record(struct run *run, const struct output *output)
{
    struct error error;
    run->program_path = program_find(run->command.items[0], &error);
    if (!run->program_path) {
        const int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
        fail(&error);
        return status;
    }
    if (prepare(run, output, &error) < 0 || thread_tracing_begin(run, &error) < 0 ||
        long_job_begin(run, &error) < 0)
        return fail(&error);
    const int wait_status = counting_run_program(run, &error);
    long_job_end(run);
    run_end(run);
    if (wait_status < 0)
        return fail(&error);
    present(run, output);
    thread_tracing_decode(output->quiet ? NULL : stderr);
    return program_mirror_ending(wait_status);
}

static int attach(struct run *run, const struct output *output)
{
    struct error error;
    if (!(run->trace_path = long_job_attach(output->folder, output->name, &error)))
        return fail(&error);
    present(run, output);
    return EXIT_SUCCESS;
}

static int run_main(const struct verb *verb, int argc, char **argv)
{
    struct output output = {.folder = "."};
    const struct option_spec output_options[] = {
        {"output-directory", 'd', "DIR", "Where the trace goes (default: here)", .text = &output.folder},
        {"output-file", 'o', "NAME", "Its name (default: PROGRAM-PID)", .text = &output.name},
        {"output-format", 'f', "FORMAT", "Also export, as 'wavetap export' does",
         .words = &output.exports.formats},
        {"quiet", 'q', NULL, "Print no summary", .flag = &output.quiet},
        {0}};
    const struct option_group groups[] = {
        {"Output", output_options},
        {"What to record (default: kernels, copies, allocations, markers, and calls that submit or wait)",
         tracing_options()},
        {"Counters", counting_options()},
        {"Thread traces", thread_tracing_options()},
        {"Which launches to count or trace", selection_options()},
        {"Long jobs", long_job_options()},
    };
    struct run run = {.command = options_parse_groups(verb, groups, COUNT_OF(groups), true, argc, argv)};
    struct error error;
    if (!run.command.count && !long_job_attaches())
        usage_error(verb, "name the program to run, after --");
    if (!*output.folder || (output.name && !*output.name))
        usage_error(verb, "the output's %s is empty", *output.folder ? "name" : "folder");
    run.recorded = tracing_options_recorded();
    if (export_check(&output.exports, &error) < 0 || long_job_check(&run, &error) < 0)
        usage_error(verb, "%s", error.text);
    if (counting_prepare(&run, &error) < 0 || thread_tracing_prepare(&run, &error) < 0) {
        say("%s", error.text);
        exit(EXIT_USAGE);
    }

    const int status = long_job_attaches() ? attach(&run, &output) : record(&run, &output);
    environment_free(&run.environment);
    free(run.program_path);
    free(run.trace_path);
    array_free(&run.command);
    array_free(&output.exports.formats);
    return status;
}

const struct verb run_verb = {"run", "[options] -- PROGRAM [ARGUMENT...]",
                              "Records a program and its children, and says where the time went", run_main};
