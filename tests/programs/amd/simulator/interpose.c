/* The functions of libc and libdrm through which the runtimes reach the driver. */
#undef _FORTIFY_SOURCE
#include "simulator.h"

#include <libdrm/amdgpu.h>
#include <libdrm/amdgpu_drm.h>

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones */

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))
#define ALIAS(name, function) EXPORTED __typeof__(function) name __attribute__((alias(#function)))

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const char *redirect(const char *path, char buffer[PATH_MAX])
{
    const char *rest = after_prefix(path, "/sys/devices/virtual/kfd/kfd/topology");
    if (!rest)
        return path;
    snprintf(buffer, PATH_MAX, "%s%s", topology_folder(), rest);
    return buffer;
}

static int reopen(int file)
{
    return fcntl(file, F_DUPFD_CLOEXEC, 3);
}

EXPORTED int open(const char *path, int flags, ...)
{
    if (strcmp(path, "/dev/kfd") == 0)
        return reopen(device_get()->kfd_file);
    if (after_prefix(path, "/dev/dri/renderD"))
        return reopen(device_get()->memory_file);
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    char buffer[PATH_MAX];
    return openat(AT_FDCWD, redirect(path, buffer), flags, mode);
}

EXPORTED int __open_2(const char *path, int flags)
{
    return open(path, flags, 0);
}

EXPORTED FILE *fopen(const char *path, const char *mode)
{
    char buffer[PATH_MAX];
    return NEXT(fopen)(redirect(path, buffer), mode);
}

EXPORTED DIR *opendir(const char *path)
{
    char buffer[PATH_MAX];
    return NEXT(opendir)(redirect(path, buffer));
}

ALIAS(open64, open);
ALIAS(__open64_2, __open_2);
ALIAS(fopen64, fopen);

static bool is_kfd(int file)
{
    struct stat given, ours;
    return fstat(file, &given) == 0 && fstat(device_get()->kfd_file, &ours) == 0 &&
           given.st_dev == ours.st_dev && given.st_ino == ours.st_ino;
}

EXPORTED int ioctl(int file, unsigned long request, ...)
{
    va_list list;
    va_start(list, request);
    void *arguments = va_arg(list, void *);
    va_end(list);
    if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || !is_kfd(file))
        return NEXT(ioctl)(file, request, arguments);
    const int result = driver_ioctl(_IOC_NR(request), arguments);
    if (result)
        errno = -result;
    return result ? -1 : 0;
}

EXPORTED int drmOpenRender(int minor)
{
    return reopen(device_get()->memory_file);
}

EXPORTED int drmClose(int file)
{
    return close(file);
}

EXPORTED int amdgpu_device_initialize(int file, uint32_t *major, uint32_t *minor,
                                      amdgpu_device_handle *handle)
{
    *major = 3;
    *minor = 57;
    *handle = (amdgpu_device_handle)device_get();
    return 0;
}

EXPORTED int amdgpu_device_deinitialize(amdgpu_device_handle handle)
{
    return 0;
}

EXPORTED int amdgpu_device_get_fd(amdgpu_device_handle handle)
{
    return device_get()->memory_file;
}

EXPORTED const char *amdgpu_get_marketing_name(amdgpu_device_handle handle)
{
    return "Simulated GPU";
}

EXPORTED int amdgpu_query_gpu_info(amdgpu_device_handle handle, struct amdgpu_gpu_info *info)
{
    *info = (struct amdgpu_gpu_info){.family_id = AMDGPU_FAMILY_AI, .gpu_counter_freq = 100000};
    return 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
