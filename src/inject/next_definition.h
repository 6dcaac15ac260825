/* For the libraries that stand in front of another, as those for NCCL and MPI do. */
#pragma once

/* The function that the code at `caller` would have reached without this library, or NULL. A process can hold
 * several copies of NCCL, each private to the module that brought it. `name` must be a literal. Keeps errno.
 */
void *next_definition(const void *caller, const char *name);
