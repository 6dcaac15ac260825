#pragma once

#include "base/error.h"

#include <stddef.h>

/* The whole file with a NUL after it, for the caller to free. `size` may be NULL. Files longer than
 * `limit` are refused. Works on /proc and /sys, whose files have no size. */
char *file_read(const char *path, size_t limit, size_t *size, struct error *error);

/* Creates a folder and any that are missing above it. */
int folder_create(const char *path, struct error *error);
