#pragma once

/* A kernel's name as its author would write it, for the caller to free: without AMD's ".kd", and
 * demangled if it is C++. */
char *kernel_demangle(const char *symbol);
