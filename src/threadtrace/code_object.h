/* An AMD GPU code object, read from its ELF image: each function symbol is a routine. */
#pragma once

#include "threadtrace/program.h"

/* Takes `bytes`, which come from malloc, even on failure. */
struct att_code_object *att_code_object_open(uint64_t id, char *bytes, size_t size, struct error *error);

/* Tells why the routines of an object from att_code_object_open will have no lines, if that is so. */
int att_code_object_check_disassembler(struct att_code_object *object, struct error *error);
