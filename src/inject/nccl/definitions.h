#pragma once

/* The function that the code at `caller` would have reached without this library, or NULL. A process can hold
 * several copies of NCCL, each private to the module that brought it. `name` must be a literal. Keeps errno.
 */
void *definition_for(const void *caller, const char *name);
