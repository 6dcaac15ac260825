/* Brings in the SDK tool that LATE_TOOL names, as a framework's own profiler does once CUDA is up. */
#pragma once

#include <dlfcn.h>
#include <stdlib.h>

static inline void late_tool_force(void)
{
    const char *path = getenv("LATE_TOOL");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*force)(void *) = tool ? (int (*)(void *))dlsym(tool, "rocprofiler_force_configure") : NULL;
    if (!force || force(dlsym(tool, "rocprofiler_configure")) != 0)
        abort();
}
