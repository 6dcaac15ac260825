/* Preloaded for a HIP that was built without rocprofiler-register, as conda-forge's and Debian's are.
 * It takes HIP's calls, sends them through tables like HIP's own, and hands those to the SDK. */
#include "backends/amd/hip_api.h"
#include "base/macros.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t count);

static struct hip_runtime_table HIP_RUNTIME_API_table = {sizeof HIP_RUNTIME_API_table};
static struct hip_compiler_table HIP_COMPILER_API_table = {sizeof HIP_COMPILER_API_table};
static atomic_bool tables_filled;

/* Python loads HIP privately, where RTLD_NEXT does not look. */
static void *loaded_hip(void)
{
    Dl_info next;
    if (dladdr(dlsym(RTLD_NEXT, "hipRegisterTracerCallback"), &next))
        return dlopen(next.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                 "libamdhip64.so"};
    void *hip = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !hip; i++)
        hip = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
    return hip;
}

/* hipRuntimeGetVersion would start the runtime, so this goes by the file's name. */
static uint64_t hip_version(void)
{
    Dl_info file;
    char *path = dladdr(HIP_RUNTIME_API_table.hipInit, &file) ? realpath(file.dli_fname, NULL) : NULL;
    const char *numbers = path ? strstr(basename(path), ".so.") : NULL;
    char *rest = "";
    const uint64_t major = numbers ? strtoul(numbers + strlen(".so."), &rest, 10) : 0;
    const uint64_t minor = *rest ? strtoul(rest + 1, NULL, 10) : 0;
    free(path);
    return 10000 * major + 100 * minor;
}

#define FILL(domain, name, ...) domain##_table.name = dlsym(hip, #name);

/* True for the one caller that filled them. */
static bool tables_fill(void *hip)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const bool is_first = !tables_filled;
    if (is_first) {
        HIP_CALLS(FILL)
    }
    tables_filled = true;
    pthread_mutex_unlock(&lock);
    return is_first;
}

static COLD void tables_prepare(void)
{
    const int program_errno = errno;
    void *hip = loaded_hip();
    if (hip && tables_fill(hip) && !dlsym(hip, "rocprofiler_register_library_api_table")) {
        rocprofiler_set_api_table("hip_compiler", hip_version(), 0, &(void *){&HIP_COMPILER_API_table}, 1);
        rocprofiler_set_api_table("hip", hip_version(), 0, &(void *){&HIP_RUNTIME_API_table}, 1);
    }
    dlerror();
    errno = program_errno;
}

/* For a program that finds one of these by dlsym when its HIP has no such function, or it has no HIP. */
#define REFUSE_KEPT(member)                                                \
    return _Generic(((rocprofiler_hip_api_retval_t){0}).member, hipError_t \
                    : hipErrorUnknown, default                             \
                    : ((rocprofiler_hip_api_retval_t){0}).member)
#define REFUSE_DISCARDED return

#define FORWARDER(domain, name, role, type, result, parameters, names, described) \
    EXPORTED type name parameters                                                 \
    {                                                                             \
        if (unlikely(!tables_filled))                                             \
            tables_prepare();                                                     \
        if (unlikely(!domain##_table.name))                                       \
            REFUSE_##result;                                                      \
        return domain##_table.name names;                                         \
    }
HIP_CALLS(FORWARDER)

/* Libraries built for older releases, such as rocBLAS, call this one by its C++ name. */
EXPORTED __typeof__(hipExtModuleLaunchKernel)
    _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j
    __attribute__((alias("hipExtModuleLaunchKernel")));
