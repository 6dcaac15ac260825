/* The SDK enters an OpenCL program as a layer of its loader, libOpenCL.so.1. Some loaders ignore layers,
 * among them NVIDIA's and ocl-icd before 2.3. Any loader finds the same drivers, so another is preloaded. */
#include "backends/opencl/opencl_agents.h"
#include "base/file.h"
#include "base/must.h"
#include "cli/opencl_drivers.h"
#include "cli/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <string.h>

#define LOADER "libOpenCL.so.1"
#define REMEDY "install ocl-icd 2.3 or later, and add its folder to the end of LD_LIBRARY_PATH"

enum { MAX_FILE_SIZE = 64 << 20 };

struct loader {
    char path[PATH_MAX]; /* empty: none */
    bool has_layers, reads_driver_list;
};

struct choice {
    struct loader usual;       /* what the program would get */
    struct loader replacement; /* looked for if that one has no layers */
    bool is_preloaded;         /* by the user, whose choice stands */
    bool needs_driver_list;    /* OCL_ICD_FILENAMES names drivers, which not every loader honours */
};

extern const ElfW(Ehdr) __ehdr_start; /* the command's own header, from the linker */

/* Goes by the names that the file mentions. False unless it is a library for this machine. */
static bool loader_read(struct loader *loader, const char *path)
{
    struct error error;
    size_t size;
    char *bytes = file_read(path, MAX_FILE_SIZE, &size, &error);
    const ElfW(Ehdr) *header = (const void *)bytes;
    const bool fits = bytes && size >= sizeof *header && !memcmp(bytes, __ehdr_start.e_ident, EI_DATA + 1) &&
                      header->e_machine == __ehdr_start.e_machine;
    if (fits) {
        snprintf(loader->path, sizeof loader->path, "%s", path);
        loader->has_layers = memmem(bytes, size, "clInitLayer", sizeof "clInitLayer");
        loader->reads_driver_list = memmem(bytes, size, "OCL_ICD_FILENAMES", sizeof "OCL_ICD_FILENAMES");
    }
    free(bytes);
    return fits;
}

/* Each gives true to end a search. */
typedef bool consider(struct choice *choice, const char *path);

static bool consider_usual(struct choice *choice, const char *path)
{
    return loader_read(&choice->usual, path);
}

static bool consider_preloaded(struct choice *choice, const char *path)
{
    return strstr(path, "libOpenCL") && consider_usual(choice, path);
}

static bool consider_replacement(struct choice *choice, const char *path)
{
    struct loader loader;
    char absolute[PATH_MAX];
    if (!realpath(path, absolute) || strpbrk(absolute, " :") || !loader_read(&loader, absolute) ||
        !loader.has_layers)
        return false;
    choice->replacement = loader;
    return true;
}

static bool search_list(struct choice *choice, const char *list, const char *separators, const char *suffix,
                        consider *take)
{
    while (list && *list) {
        const size_t length = strcspn(list, separators);
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s", (int)length, list, suffix);
        if (length && take(choice, path))
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

/* Asks the dynamic linker. A loader starts no driver until its first call. */
static void search_system(struct choice *choice)
{
    void *library = dlopen(LOADER, RTLD_LAZY | RTLD_LOCAL);
    struct link_map *object;
    if (library && dlinfo(library, RTLD_DI_LINKMAP, &object) == 0)
        consider_usual(choice, object->l_name);
    if (library)
        dlclose(library);
}

/* The dynamic linker gives only its first choice. The others are among the strings of its cache. */
static bool search_cache(struct choice *choice)
{
    struct error error;
    size_t size;
    char *cache = file_read("/etc/ld.so.cache", MAX_FILE_SIZE, &size, &error);
    bool found = false;
    for (const char *text = cache; cache && !found && text < cache + size; text += strlen(text) + 1)
        found = *text == '/' && !strcmp(basename(text), LOADER) && consider_replacement(choice, text);
    free(cache);
    return found;
}

static bool search_own_folder(struct choice *choice)
{
    struct error error;
    char *path = installed_library(LOADER, &error);
    const bool found = path && consider_replacement(choice, path);
    free(path);
    return found;
}

static void choice_make(struct choice *choice, const struct environment *environment)
{
    static const char usual_folders[] =
        "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib:"
        "/usr/local/lib:/opt/rocm/lib:/opt/intel/oneapi/compiler/latest/lib";
    const char *folders = environment_get(environment, "LD_LIBRARY_PATH");
    const char *drivers = environment_get(environment, "OCL_ICD_FILENAMES");
    *choice = (struct choice){0};
    choice->is_preloaded =
        search_list(choice, environment_get(environment, "LD_PRELOAD"), ": ", "", consider_preloaded);
    if (!choice->is_preloaded && !search_list(choice, folders, ":;", "/" LOADER, consider_usual))
        search_system(choice);
    if (!*choice->usual.path || choice->usual.has_layers || choice->is_preloaded)
        return;
    choice->needs_driver_list = drivers && *drivers && choice->usual.reads_driver_list;
    if (!search_list(choice, folders, ":;", "/" LOADER, consider_replacement) && !search_cache(choice) &&
        !search_list(choice, usual_folders, ":", "/" LOADER, consider_replacement))
        search_own_folder(choice);
}

/* What keeps the chosen loader from being mended, with the remedy; NULL if nothing does. */
static const char *choice_obstacle(const struct choice *choice)
{
    if (!*choice->usual.path || choice->usual.has_layers || *choice->replacement.path)
        return NULL;
    if (choice->is_preloaded)
        return "LD_PRELOAD names it; take it out of LD_PRELOAD";
    return "no loader that has them was found; " REMEDY;
}

/* Ours goes first. That is nearest the driver, and ocl-icd 2.3 cuts the variable after its first item, in
 * place, for the program's children. */
static void layers_prepend(struct environment *environment, const char *sdk_path)
{
    const char *others = environment_get(environment, "OPENCL_LAYERS");
    char *copy = others && *others ? must(strdup(others)) : NULL;
    environment_set(environment, "OPENCL_LAYERS", sdk_path);
    char *rest = copy;
    for (const char *layer; (layer = strsep(&rest, ":"));)
        if (*layer && strcmp(layer, sdk_path) != 0)
            environment_append(environment, "OPENCL_LAYERS", layer);
    free(copy);
}

static void prepare(struct environment *environment, const char *sdk_path)
{
    layers_prepend(environment, sdk_path);
    struct choice choice;
    choice_make(&choice, environment);
    struct error error;
    if (*choice.replacement.path && choice.needs_driver_list && !choice.replacement.reads_driver_list &&
        opencl_drivers_list_in_folder(environment, &error) < 0)
        environment_warn(environment,
                         "OpenCL cannot be traced: %s ignores layers, and the drivers in OCL_ICD_FILENAMES "
                         "cannot be listed for another loader (%s); set XDG_CACHE_HOME to a writable folder",
                         choice.usual.path, error.text);
    else if (*choice.replacement.path)
        environment_append(environment, "LD_PRELOAD", choice.replacement.path);
    if (choice_obstacle(&choice))
        environment_warn(environment, "OpenCL cannot be traced: the loader %s ignores layers, and %s",
                         choice.usual.path, choice_obstacle(&choice));
}

static void examine_devices(void)
{
    opencl_discover_agents();
    const rocprofiler_agent_v0_t *agents[MAX_AGENTS];
    const size_t count = agents_list(agents);
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        uint64_t handle;
        if (agent_to_handle(agents[i], WAVETAP_RUNTIME_OPENCL, &handle)) {
            finding_report(FINDING_WORKS, "OpenCL device", "%s", agents[i]->product_name);
            found = true;
        }
    }
    if (!found)
        finding_report(FINDING_ABSENT, "OpenCL device",
                       "none; install your device's OpenCL driver, or pocl-opencl-icd for the CPU");
}

static void examine(void)
{
    static const char subject[] = "OpenCL loader";
    struct choice choice;
    choice_make(&choice, &(struct environment){0});
    if (!*choice.usual.path) {
        finding_report(FINDING_ABSENT, subject,
                       "no " LOADER "; to trace OpenCL, install ocl-icd 2.3 or later");
        return;
    }
    if (choice.usual.has_layers)
        finding_report(FINDING_WORKS, subject, "%s has layers", choice.usual.path);
    else if (*choice.replacement.path)
        finding_report(FINDING_WORKS, subject, "%s ignores layers, so %s is preloaded", choice.usual.path,
                       choice.replacement.path);
    else
        finding_report(FINDING_BROKEN, subject, "%s ignores layers, and %s", choice.usual.path,
                       choice_obstacle(&choice));
    examine_devices();
}

const struct runtime opencl_runtime = {.name = "OpenCL", .prepare = prepare, .examine = examine};
