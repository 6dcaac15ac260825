#pragma once

#include "base/error.h"

#include <limits.h>

/* Where ROCm keeps the library: under ROCM_PATH, or else /opt/rocm. Gives `path`. */
const char *rocm_library_path(const char *file_name, char path[PATH_MAX]);

/* Opens the copy that the process has, or the one on the search path, or else ROCm's. */
void *rocm_library_open(const char *file_name, struct error *error);
