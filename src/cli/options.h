/* Each option is described once: its table row drives parsing and help.
 * The rules are rocprofv3's: no abbreviations, lists take several words, switches take an optional value. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdbool.h>

struct verb;

typedef ARRAY(char *) word_list;

enum toggle { TOGGLE_UNSET, TOGGLE_OFF, TOGGLE_ON };

/* A row sets exactly one of the destinations, which says what kind of option it is. A zeroed row ends a
 * table. */
struct option_spec {
    const char *name; /* without the dashes */
    char letter;
    const char *value_name;
    const char *help;
    bool *flag;          /* takes no value */
    enum toggle *toggle; /* takes an optional yes or no */
    const char **text;
    uint64_t *number; /* decimal, or hexadecimal after 0x */
    word_list *words; /* the words up to the next option; may be repeated */
};

struct option_group {
    const char *title;
    const struct option_spec *options;
};

/* Fills the destinations and gives the operands, with a NULL after the last. Prints help, or one line
 * about a mistake, and exits. With `program_follows`, the first operand ends the options. */
word_list options_parse_groups(const struct verb *verb, const struct option_group *groups, size_t group_count,
                               bool program_follows, int argc, char **argv);

/* The same for a verb with one table, whose operands and options may come in any order. */
word_list options_parse(const struct verb *verb, const struct option_spec *options, int argc, char **argv);
