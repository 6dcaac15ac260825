/* Runs the program several times: for each job of an input file, or for each --pmc. A job is this same
 * command again, with the job's options added, so every option is also a key of input files. */
#pragma once

#include "cli/run/run.h"

const struct option_spec *job_options(void);

/* Whether the command line asks for jobs, as opposed to being one or a plain run. */
bool jobs_wanted(void);

/* Checks them all, and then runs them in order until one fails. Gives the exit status. */
int jobs_run(const struct run *run, const struct option_group *groups, size_t group_count);

/* Whether this is a job that is only being checked. Call it once the checks have passed. */
bool job_end_checks(void);

/* Silences what a job has already said while it was checked. Call it before the checks. */
void job_begin_checks(void);
