/* Programs for rocprofv3's options. Usage: labelled_work kokkos | marks MILLISECONDS | nested_resumes */
#include "../opencl/rig.h"
#include "base/clock.h"
#include "trace/recorder_settings.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *kokkos_tool;

static void *hook(const char *name)
{
    void *function = dlsym(kokkos_tool, name);
    require(function);
    return function;
}

#define CALL(name, parameters) ((void(*) parameters)hook("kokkosp_" #name))

/* The calls that Kokkos makes for a program with a region, a section, two loops and a fence. */
static void as_kokkos(void)
{
    const char *path = getenv("KOKKOS_TOOLS_LIBS");
    require(path);
    kokkos_tool = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    bool settings[256] = {true};
    CALL(request_tool_settings, (uint32_t, void *))(1, settings);
    require(!settings[0]);
    CALL(init_library, (int, uint64_t, uint32_t, void *))(0, 20211015, 0, NULL);

    const struct rig rig = rig_open(0);
    uint64_t id;
    uint32_t section;
    CALL(create_profile_section, (const char *, uint32_t *))("section", &section);
    CALL(start_profile_section, (uint32_t))(section);
    CALL(push_profile_region, (const char *))("solver");
    CALL(begin_parallel_for, (const char *, uint32_t, uint64_t *))("axpy", 0, &id);
    rig_tick(&rig, 2);
    CALL(end_parallel_for, (uint64_t))(id);
    CALL(begin_parallel_reduce, (const char *, uint32_t, uint64_t *))("dot", 0, &id);
    rig_tick(&rig, 1);
    CALL(end_parallel_reduce, (uint64_t))(id);
    CALL(pop_profile_region, (void))();
    CALL(stop_profile_section, (uint32_t))(section);
    CALL(destroy_profile_section, (uint32_t))(section);
    CALL(start_profile_section, (uint32_t))(section + 1);
    CALL(begin_fence, (const char *, uint32_t, uint64_t *))("fence", 0, &id);
    CALL(end_fence, (uint64_t))(id);
    rig_tick(&rig, 4);
    CALL(finalize_library, (void))();
}

/* In this process and a forked one, marks named by the milliseconds since the periods began. */
static void mark_the_time(uint64_t end)
{
    const uint64_t origin = strtoull(getenv(SETTING_PERIODS) ?: "", NULL, 10);
    roctxRangeStop(0); /* starts the recorder before the fork */
    const pid_t child = fork();
    for (uint64_t now; (now = (clock_now() - origin) / NS_PER_MS) < end; clock_sleep(2 * NS_PER_MS)) {
        char name[24];
        snprintf(name, sizeof name, "%" PRIu64, now);
        roctxMark(name);
    }
    if (child)
        wait(NULL);
}

static void nest_resumes(void)
{
    roctxMark("before");
    roctxProfilerResume(0);
    roctxProfilerResume(0);
    roctxMark("inner");
    roctxProfilerPause(0);
    roctxMark("outer");
    roctxProfilerPause(0);
    roctxMark("after");
}

int main(int count, char **words)
{
    require(count > 1);
    if (!strcmp(words[1], "kokkos"))
        as_kokkos();
    else if (!strcmp(words[1], "marks") && count > 2)
        mark_the_time(strtoull(words[2], NULL, 10));
    else
        nest_resumes();
    return 0;
}
