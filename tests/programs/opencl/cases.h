/* Each case takes the words that follow its name on the command line. */
#pragma once

#include "rig.h"

void case_buffers(char **words);
void case_images(char **words);
void case_svm(char **words);

void case_end(char **words);
void case_workers(char **words);
void case_fork_storm(char **words);
