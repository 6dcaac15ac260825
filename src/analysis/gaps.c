#include "analysis/gaps.h"

#include "analysis/scopes.h"
#include "base/must.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum { COMMAND_COLUMNS = 40 };

const char *gaps_add(struct gaps *gaps, enum gap_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = must_vformat(format, arguments);
    va_end(arguments);
    const size_t index = must_intern(&gaps->texts, text, strlen(text));
    free(text);
    struct gap *gap = must(array_reach(&gaps->all, index));
    *gap = (struct gap){kind, intern_text(&gaps->texts, index)};
    return gap->text;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void gaps_add_process(struct gaps *gaps, const struct trace_process *process,
                      const struct unfinished_ranges *unfinished)
{
    gaps->incomplete |= !trace_process_is_complete(process);
    char *command = must(text_for_terminal(process->command, COMMAND_COLUMNS, NULL));
    if (process->unreadable)
        gaps_add(gaps, GAP_OF_PROCESS, "process %" PRIu32 " is missing, as its log cannot be read",
                 process->pid);
    else if (process->ending == TRACE_CUT)
        gaps_add(gaps, GAP_OF_PROCESS, "process %" PRIu32 " (%s) was cut short; its last work may be missing",
                 process->pid, command);
    if (process->ending == TRACE_RUNNING)
        gaps_add(gaps, GAP_OF_PROCESS, "process %" PRIu32 " (%s) is still running; its later work is missing",
                 process->pid, command);
    free(command);

    if (unfinished->count) {
        char *path = scope_path(process, trace_scope(process, unfinished->latest.scope)->index);
        gaps_add(gaps, GAP_OF_PROCESS,
                 "process %" PRIu32 " has %" PRIu64 " unfinished range%s; it was in: %s", process->pid,
                 unfinished->count, plural(unfinished->count), path);
        free(path);
    }
}

void gaps_add_ranks(struct gaps *gaps, const struct ranks *ranks)
{
    char *absent = ranks_absent(ranks);
    if (absent)
        gaps_add(gaps, GAP_NOTE, "of the job's %" PRIu32 " ranks, nothing was recorded here from: %s",
                 ranks->expected, absent);
    free(absent);
}

static void count_losses(struct gaps *gaps, const trace_process_list *logs)
{
    array_for_each(log, logs) {
        gaps->dropped += log->dropped;
        gaps->damaged_chunks += log->damaged_chunks;
    }
}

/* What a launcher notes as lost is a stretch of counter samples, which lowers no count or total. */
static void add_lost_samples(struct gaps *gaps, const trace_process_list *launchers)
{
    array_for_each(launcher, launchers) {
        array_for_each(note, &launcher->notes) {
            if (!note->record.lost)
                continue;
            gaps_add(gaps, GAP_OF_TRACE, "%s", note->text);
            gaps->dropped -= MIN(gaps->dropped, note->record.lost);
            gaps->incomplete = true;
        }
    }
}

static void add_notes(struct gaps *gaps, const trace_process_list *logs, bool with_losses)
{
    array_for_each(log, logs)
        array_for_each(note, &log->notes)
            if (with_losses || !note->record.lost)
                gaps_add(gaps, GAP_NOTE, "%s", note->text);
}

void gaps_finish(struct gaps *gaps, const struct trace *trace, bool has_events)
{
    count_losses(gaps, &trace->launchers);
    add_lost_samples(gaps, &trace->launchers);
    count_losses(gaps, &trace->processes);
    gaps->incomplete |= gaps->dropped || gaps->damaged_chunks;
    if (gaps->dropped)
        gaps_add(gaps, GAP_OF_TRACE, "%" PRIu64 " record%s dropped, so counts and totals are too low",
                 gaps->dropped, gaps->dropped == 1 ? " was" : "s were");
    if (gaps->damaged_chunks)
        gaps->damage =
            gaps_add(gaps, GAP_OF_TRACE, "the trace is damaged: %" PRIu64 " chunk%s could not be read",
                     gaps->damaged_chunks, plural(gaps->damaged_chunks));
    array_for_each(text, &trace->missing)
        gaps_add(gaps, GAP_OF_TRACE, "%s", *text);
    gaps->incomplete |= trace->missing.count > 0;
    if (trace->window.from)
        gaps_add(gaps, GAP_NOTE, "records before the timestamp %" PRIu64 " were left out",
                 trace->window.from);
    if (trace->window.to)
        gaps_add(gaps, GAP_NOTE, "records from the timestamp %" PRIu64 " on were left out", trace->window.to);
    if (!has_events)
        gaps_add(gaps, GAP_OF_TRACE, "nothing was recorded: no kernel, copy, allocation, call or marker");
    add_notes(gaps, &trace->launchers, false);
    add_notes(gaps, &trace->processes, true);
}

void gaps_free(struct gaps *gaps)
{
    array_free(&gaps->all);
    intern_free(&gaps->texts);
}

const char *ending_name(const struct trace_process *process)
{
    static const char *const names[] = {[TRACE_CUT] = "cut",
                                        [TRACE_EXITED] = "exited",
                                        [TRACE_REPLACED] = "replaced",
                                        [TRACE_RUNNING] = "running"};
    return names[process->ending];
}
