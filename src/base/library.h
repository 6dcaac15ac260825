/* Optional libraries, such as vendors', are opened at run time, so that one build runs on any machine. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct library_function {
    const char *name;
    void *slot; /* the address of a function pointer */
};

/* Opens the first of `names` (ending in NULL) that is already in the process, or else the first that can
 * be loaded. It is opened privately, so it never takes the place of the program's own symbols. */
void *library_open(const char *const *names, struct error *error);

/* Fills every slot, or names the function that is missing. */
int library_bind(void *library, const struct library_function *functions, size_t count, struct error *error);
