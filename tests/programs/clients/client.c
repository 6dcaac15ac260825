#include "client.h"

#include <dlfcn.h>

void *symbol_of(void *library, const char *name)
{
    void *address = dlsym(library, name);
    if (!address)
        fprintf(stderr, "%s\n", dlerror());
    require(address);
    return address;
}
