#include "backends/amd/rocm_library.h"

#include "base/library.h"

#include <stdio.h>
#include <stdlib.h>

const char *rocm_library_path(const char *file_name, char path[PATH_MAX])
{
    const char *root = getenv("ROCM_PATH");
    snprintf(path, PATH_MAX, "%s/lib/%s", root && *root ? root : "/opt/rocm", file_name);
    return path;
}

void *rocm_library_open(const char *file_name, struct error *error)
{
    char path[PATH_MAX];
    return library_open((const char *[]){file_name, rocm_library_path(file_name, path), NULL}, error);
}
