#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static char *read_to_end(int descriptor, size_t limit, size_t *size)
{
    struct stat status;
    if (fstat(descriptor, &status) < 0)
        return NULL;
    char *bytes = NULL;
    size_t used = 0, capacity = 0;
    while (MAX(used, (size_t)status.st_size) <= limit) {
        if (used == capacity) {
            capacity = MAX(capacity * 2, (size_t)status.st_size + 4096);
            char *grown = realloc(bytes, capacity);
            if (!grown)
                goto fail;
            bytes = grown;
        }
        const ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, bytes + used, capacity - used));
        if (got < 0)
            goto fail;
        if (got == 0) {
            bytes[used] = '\0';
            *size = used;
            return bytes;
        }
        used += (size_t)got;
    }
    errno = EFBIG;
fail:
    free(bytes);
    return NULL;
}

char *file_read(const char *path, size_t limit, size_t *size, struct error *error)
{
    size_t ignored;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    char *bytes = descriptor < 0 ? NULL : read_to_end(descriptor, limit, size ? size : &ignored);
    if (!bytes && errno == EFBIG)
        error_format(error, "%s is larger than the limit of %zu bytes", path, limit);
    else if (!bytes)
        error_format_errno(error, "cannot read %s", path);
    if (descriptor >= 0)
        close(descriptor);
    return bytes;
}

int folder_create(const char *path, struct error *error)
{
    char prefix[PATH_MAX];
    if (!*path || snprintf(prefix, sizeof prefix, "%s/", path) >= (int)sizeof prefix)
        return error_set(error, "the folder's name is empty or too long");
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(prefix, 0777) < 0 && errno != EEXIST)
            return error_set_errno(error, "cannot create the folder %s", prefix);
        *slash = '/';
    }
    return 0;
}
