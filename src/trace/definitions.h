/* The reader's tables of definitions. */
#pragma once

#include "trace/log_file.h"
#include "trace/reader.h"

/* These give false if memory ran out. */
bool definitions_add_stand_ins(struct trace_process *process);
bool definitions_load(struct trace_process *process, struct log_file *file);
bool definitions_add_note(struct trace_process *process, const char *text);

void definitions_free(struct trace_process *process);
