/* Follows the program into its children. */
#pragma once

/* Calls `start` with `envp`, after putting back any of wavetap's variables that it lacks, so that a child
 * given an environment of its own is recorded too. Allocates nothing. */
int follow_into(char *const *envp, int (*start)(const void *request, char *const *envp), const void *request);
