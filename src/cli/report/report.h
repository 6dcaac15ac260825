/* A trace's summary, for people and for programs. */
#pragma once

#include "analysis/summary.h"

#include <stdio.h>

/* The short summary that `run` prints: about 40 lines. Damage is described, and is not an error. */
void report_print_brief(const struct summary *summary, FILE *stream);

/* summary_create, showing its progress. */
struct summary *report_read(struct trace *trace, struct error *error);

struct report_options {
    bool brief;
    bool full_names;
    size_t top; /* the most rows of any one table */
};

void report_print_text(const struct summary *summary, const struct report_options *options, FILE *stream);
int report_print_json(const struct summary *summary, size_t top, int descriptor, struct error *error);

struct json_writer;

/* The members "missing" and "notes". */
void report_put_gaps(struct json_writer *json, const struct gaps *gaps);
