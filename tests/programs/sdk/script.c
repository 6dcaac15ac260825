/* sdk_script STEP...: a program that does as it is told. A step with a slash is a tool to force in. */
#include "backends/opencl/opencl.h"

#include <rocprofiler-sdk-roctx/roctx.h>
#include <rocprofiler-sdk/registration.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void force(const char *path)
{
    void *tool = dlopen(path, RTLD_NOW);
    const __typeof__(&rocprofiler_force_configure) force_configure =
        dlsym(tool, "rocprofiler_force_configure");
    printf("forced %d\n", force_configure(dlsym(tool, "rocprofiler_configure")));
    dlclose(tool);
}

static void call_all_of_roctx(void)
{
    roctx_thread_id_t thread = 0;
    int results[12], count = 0;
    results[count++] = roctxRangePush("outer");
    results[count++] = roctxRangePush("inner");
    for (int i = 0; i < 3; i++)
        results[count++] = roctxRangePop();
    const roctx_range_id_t range = roctxRangeStart("job");
    roctxRangeStop(range);
    results[count++] = roctxGetThreadId(&thread) || thread != (roctx_thread_id_t)gettid() || !range;
    results[count++] = roctxProfilerPause(0);
    roctxMark("paused");
    results[count++] = roctxProfilerResume(0);
    results[count++] = roctxNameOsThread("main");
    results[count++] = roctxNameHsaAgent("agent", NULL);
    results[count++] = roctxNameHipDevice("device", 0);
    results[count++] = roctxNameHipStream("stream", NULL);
    for (int i = 0; i < count; i++)
        printf("%d%c", results[i], i + 1 < count ? ' ' : '\n');
}

static void say_goodbye(void)
{
    roctxMark("goodbye");
}

int main(int count, char **steps)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    for (char **step = steps + 1; *step; step++) {
        if (strchr(*step, '/'))
            force(*step);
        else if (!strcmp(*step, "mark"))
            roctxMark("mark");
        else if (!strcmp(*step, "roctx"))
            call_all_of_roctx();
        else if (!strcmp(*step, "opencl"))
            clGetPlatformIDs(0, NULL, &(cl_uint){0});
        else if (!strcmp(*step, "atexit"))
            atexit(say_goodbye);
        else if (!strcmp(*step, "fork") && fork())
            wait(NULL);
    }
    return 0;
}
