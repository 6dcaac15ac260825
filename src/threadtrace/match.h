#pragma once

#include "threadtrace/program.h"

#include <sys/types.h>

/* Gives each instruction its line, by walking the code from each waypoint as the tokens direct. Where tokens
 * and code disagree it stops until the next waypoint, rather than guess.
 * Returns how many instructions were left without a line, or -1 if memory ran out. */
ssize_t att_match(struct att_wave *wave, struct att_program *program, int generation);
