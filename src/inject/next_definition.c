#include "inject/next_definition.h"

#include "base/map.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map by_call_site;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void give_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void follow_forks(void)
{
    pthread_atfork(take_lock, give_lock, give_lock);
}

static bool is_ours(const void *address)
{
    Dl_info theirs, ours;
    return dladdr(address, &theirs) && dladdr(&lock, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

/* Looks in a loaded module and in what it needs. One that has it stays open, since the address is kept. */
static void *definition_under(const char *path, const char *name)
{
    void *module = dlopen(path, RTLD_LAZY | RTLD_NOLOAD), *found = module ? dlsym(module, name) : NULL;
    if (found && !is_ours(found))
        return found;
    if (module)
        dlclose(module);
    return NULL;
}

struct module_search {
    size_t left_to_skip;
    char path[PATH_MAX];
};

/* Copies the path out, since dlopen must not be called from inside dl_iterate_phdr. */
static int take_path(struct dl_phdr_info *module, size_t size, void *data)
{
    struct module_search *search = data;
    return search->left_to_skip-- ? 0
                                  : 1 + snprintf(search->path, sizeof search->path, "%s", module->dlpi_name);
}

static void *look_up(const void *caller, const char *name)
{
    Dl_info place;
    void *found = dlsym(RTLD_NEXT, name);
    if (!found && dladdr(caller, &place))
        found = definition_under(place.dli_fname, name);
    /* After a tail call, `caller` is in some other module. */
    for (size_t index = 0; !found; index++) {
        struct module_search search = {index};
        if (!dl_iterate_phdr(take_path, &search))
            break;
        found = definition_under(search.path, name);
    }
    dlerror();
    return found;
}

void *next_definition(const void *caller, const char *name)
{
    /* One site can reach several functions, through a pointer or by tail calls. */
    const uint64_t key = (uintptr_t)caller ^ (uint64_t)(uintptr_t)name << 48;
    take_lock();
    void *found = (void *)map_get(&by_call_site, key);
    give_lock();
    if (found)
        return found;

    const int program_errno = errno;
    found = look_up(caller, name);
    take_lock();
    map_set(&by_call_site, key, (uintptr_t)found);
    give_lock();
    errno = program_errno;
    return found;
}
