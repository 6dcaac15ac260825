#pragma once

#include <stddef.h>

/* A kernel's name as it was written, for the caller to free. NULL if memory ran out.
 * A symbol over `longest` bytes stays as it is: demangling takes about 100 bytes of stack for each. */
char *symbol_demangle(const char *symbol, size_t longest);
