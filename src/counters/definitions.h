/* Counter definitions in any of rocprofiler-sdk's YAML layouts. libyaml is opened on first use. */
#pragma once

#include "counters/catalogue.h"

enum { MAX_DEFINITIONS_SIZE = 16 << 20 };

struct definition {
    const char *architectures; /* as catalogue_matches takes them */
    struct counter draft;
};

/* All zeros is an empty set. */
struct counter_defs {
    ARRAY(struct definition) list;
    struct intern strings;
};

/* Appends what the text defines, or nothing if it has a mistake. `label` names the text in messages.
 * Expressions are not looked at until a catalogue checks them. */
int counter_defs_parse(struct counter_defs *definitions, const char *text, size_t size, const char *label,
                       struct error *error);
int counter_defs_read(struct counter_defs *definitions, const char *path, struct error *error);

/* Adds those that are for the catalogue's architecture. Of two with one name, the later wins. */
int counter_defs_apply(const struct counter_defs *definitions, struct catalogue *catalogue,
                       struct error *error);

void counter_defs_free(struct counter_defs *definitions);
