/* Lists of counters, as users type them. */
#pragma once

#include "cli/options.h"

/* Splits words at commas and spaces, and drops repeats. */
word_list counter_names_split(const word_list *words);
void counter_names_free(word_list *names);
