#pragma once

#include <stddef.h>

/* The two collectives give the library's version plus their count. */
int ncclGetVersion(int *version);
int ncclAllReduce(const void *send, void *receive, size_t count, int type, int op, void *comm, void *stream);
int ncclAlltoAll(const void *send, void *receive, size_t count, int type, void *comm, void *stream);
