#pragma once

#include "threadtrace/program.h"

#include <elfutils/libdw.h>

/* Gives a source to each of the routine's lines for which the debug information has one. */
void att_routine_find_sources(struct att_routine *routine, Dwarf *dwarf);
