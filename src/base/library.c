#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

void *library_open(const char *const *names, struct error *error)
{
    void *library = NULL;
    for (const char *const *name = names; *name && !library; name++)
        library = dlopen(*name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    for (const char *const *name = names; *name && !library; name++) {
        library = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
        if (!library && name == names)
            error_format(error, "%s", dlerror());
    }
    dlerror(); /* the program must not find our failures there */
    return library;
}

int library_bind(void *library, const struct library_function *functions, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address)
            return error_set(error, "%s", dlerror());
        memcpy(functions[i].slot, &address, sizeof address);
    }
    return 0;
}
