/* _exit and exec run no exit handler, so they are wrapped. This may run in a signal handler or a vfork
 * child, and therefore takes no lock and allocates nothing. */
#include "inject/recorder/exits.h"

#include "inject/recorder/follow.h"
#include "inject/recorder/recording.h"

#include <wavetap/sdk.h>

#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

enum { DRAIN_TIMEOUT_MS = 2000 };

static struct {
    __typeof__(&_exit) exit;
    __typeof__(&execve) execve, execvpe;
    __typeof__(&fexecve) fexecve;
    __typeof__(&posix_spawn) spawn, spawnp;
} libc;

__attribute__((constructor)) static void find_libc(void)
{
    if (libc.exit)
        return;
    libc.execve = dlsym(RTLD_NEXT, "execve");
    libc.execvpe = dlsym(RTLD_NEXT, "execvpe");
    libc.fexecve = dlsym(RTLD_NEXT, "fexecve");
    libc.spawn = dlsym(RTLD_NEXT, "posix_spawn");
    libc.spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
    libc.exit = dlsym(RTLD_NEXT, "_exit");
}

static void end_recording(enum log_ending ending)
{
    /* Unless the drain finishes, the log stays unended and so reads as cut. */
    if (recording_is_ours() && wavetap_drain(DRAIN_TIMEOUT_MS) == ROCPROFILER_STATUS_SUCCESS)
        recording_mark_ending(ending);
}

void exits_end_recording(void)
{
    end_recording(LOG_EXITED);
}

EXPORTED void _exit(int status)
{
    find_libc();
    exits_end_recording();
    libc.exit(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

struct start {
    enum { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, SPAWN_BY_PATH, SPAWN_BY_SEARCH } how;
    const char *file;
    char *const *argv;
    int descriptor;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int start_with(const void *request, char *const *envp)
{
    const struct start *start = request;
    find_libc();
    if (start->how == SPAWN_BY_PATH || start->how == SPAWN_BY_SEARCH)
        return (start->how == SPAWN_BY_PATH ? libc.spawn : libc.spawnp)(
            start->child, start->file, start->actions, start->attributes, start->argv, envp);

    end_recording(LOG_REPLACED);
    if (start->how == BY_DESCRIPTOR)
        libc.fexecve(start->descriptor, start->argv, envp);
    else
        (start->how == BY_PATH ? libc.execve : libc.execvpe)(start->file, start->argv, envp);
    recording_mark_ending(LOG_UNENDED);
    return -1;
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    return follow_into(envp, start_with, &(struct start){BY_PATH, path, argv});
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return follow_into(envp, start_with, &(struct start){BY_SEARCH, file, argv});
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
    return follow_into(envp, start_with, &(struct start){BY_DESCRIPTOR, NULL, argv, fd});
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,
                         const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return follow_into(envp, start_with,
                       &(struct start){SPAWN_BY_PATH, path, argv, -1, pid, file_actions, attrp});
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *file_actions,
                          const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return follow_into(envp, start_with,
                       &(struct start){SPAWN_BY_SEARCH, file, argv, -1, pid, file_actions, attrp});
}

static int exec_listed(__typeof__(&execve) exec, const char *file, const char *first, va_list rest,
                       bool environment_follows)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char *argv[count];
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(rest, char *);
    return exec(file, argv, environment_follows ? va_arg(rest, char **) : environ);
}

#define LISTED_EXEC(name, file, exec, environment_follows)                          \
    EXPORTED int name(const char *file, const char *arg, ...)                       \
    {                                                                               \
        va_list rest;                                                               \
        va_start(rest, arg);                                                        \
        const int status = exec_listed(exec, file, arg, rest, environment_follows); \
        va_end(rest);                                                               \
        return status;                                                              \
    }

LISTED_EXEC(execl, path, execve, false)
LISTED_EXEC(execle, path, execve, true)
LISTED_EXEC(execlp, file, execvpe, false)
