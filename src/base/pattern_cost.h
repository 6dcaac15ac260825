/* glibc compiles a regular expression by recursing into its groups, writing its repeats out, and listing for
 * each node all those that follow it with no character between. That can take the square of the pattern's
 * length, or far more, and the profiled program would pay. */
#pragma once

/* For a POSIX extended expression: why it must not be given to regcomp, or NULL. Its syntax is not checked.
 */
const char *pattern_cost_check(const char *pattern);
