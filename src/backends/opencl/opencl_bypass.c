/* The launcher cannot see a loader that is linked statically, or found by RPATH or by its full path.
 * If that loader ignores layers, the only sign is left at exit: OpenCL is loaded, and never called us. */
#include "backends/opencl/opencl_layer.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

struct sightings {
    const char *driver, *loader_without_layers;
};

static bool name_is_driver(const char *name)
{
    static const char *const drivers[] = {"libpocl",       "libnvidia-opencl", "libamdocl",
                                          "libigdrcl",     "libintelocl",      "libRusticlOpenCL",
                                          "libMesaOpenCL", "libPortableCL"};
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        if (strstr(name, drivers[i]))
            return true;
    return false;
}

static bool object_knows_layers(const struct dl_phdr_info *object)
{
    static const char entry_point[] = "clInitLayer";
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((const void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz, entry_point,
                   sizeof entry_point))
            return true;
    }
    return false;
}

static int object_examine(struct dl_phdr_info *object, size_t size, void *data)
{
    struct sightings *seen = data;
    const char *name = basename(object->dlpi_name);
    if (name_is_driver(name))
        seen->driver = object->dlpi_name;
    else if (strstr(name, "libOpenCL") && !object_knows_layers(object))
        seen->loader_without_layers = object->dlpi_name;
    return 0;
}

bool opencl_driver_is_loaded(void)
{
    struct sightings seen = {0};
    dl_iterate_phdr(object_examine, &seen);
    return seen.driver;
}

void opencl_explain_bypass(void)
{
    /* A loader that has layers and no driver beside it was linked but never called, and nothing is missing.
     */
    struct sightings seen = {0};
    dl_iterate_phdr(object_examine, &seen);
    if ((!seen.driver && !seen.loader_without_layers) || !sdk_start())
        return;
    const char *layers = getenv("OPENCL_LAYERS");
    if (seen.loader_without_layers)
        notice("OpenCL was not traced, because the loader %s ignores layers; name the libOpenCL.so.1 of "
               "ocl-icd 2.3 or later in LD_PRELOAD",
               seen.loader_without_layers);
    else if (!layers || !strstr(layers, "librocprofiler-sdk"))
        notice("OpenCL was not traced, because OPENCL_LAYERS does not name the SDK; set the variables that "
               "`wavetap env` prints");
    else
        notice("OpenCL was not traced, because %s was loaded without layers, as by a loader that is linked "
               "statically; link the program to the shared libOpenCL.so.1",
               seen.driver);
}
