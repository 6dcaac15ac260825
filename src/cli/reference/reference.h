/* The man page and the shells' completions, made from the verbs' own option tables. */
#pragma once

#include "cli/verb.h"

/* Calls `describe` with each verb's options. A verb holds its tables only while it runs, so each is started
 * in a child process and stopped where it would parse. Gives an exit status. */
int reference_describe_verbs(options_reader *describe);

/* These write to standard output, and give an exit status. */
int reference_print_manual(void);
int reference_print_bash(void);
int reference_print_zsh(void);
