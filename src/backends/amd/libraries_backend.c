#include "backends/amd/library_tables.h"

#include <stdatomic.h>
#include <string.h>

static const struct library *const libraries[] = {&rccl_library, &rocdecode_library, &rocjpeg_library};
static atomic_bool hooked[COUNT_OF(libraries)];

static void hook(const struct library *library, struct library_table *table)
{
    for (size_t i = 0; i < library->count && offsetof(struct library_table, functions[i + 1]) <= table->size;
         i++) {
        library->inner[i] = table->functions[i];
        if (library->inner[i] && (sdk_configured(library->domain, (int)i) ||
                                  sdk_configured(library->domain_with_arguments, (int)i)))
            table->functions[i] = library->wrappers[i];
    }
}

static bool accept_tables(const char *name, uint64_t version, uint64_t instance, void **tables,
                          uint64_t count)
{
    size_t index = 0;
    while (index < COUNT_OF(libraries) && strcmp(name, libraries[index]->registered_as) != 0)
        index++;
    if (index == COUNT_OF(libraries))
        return false;
    if (!sdk_start())
        return true;
    const struct library *library = libraries[index];
    if (!atomic_exchange(&hooked[index], true))
        hook(library, tables[0]);
    else if (sdk_configured(library->domain, ANY_OPERATION))
        notice("the program has two copies of %s, and calls to the second are not traced", name);
    sdk_offer_tables(library->type, version, instance, tables, count);
    sdk_runtime_started(library->runtime, version);
    return true;
}

static const struct operation_table tables[] = {
    CALLS_TABLE(RCCL_API, RCCL_API),
    CALLS_TABLE(ROCDECODE_API, ROCDECODE_API),
    CALLS_TABLE(ROCDECODE_API_EXT, ROCDECODE_API),
    CALLS_TABLE(ROCJPEG_API, ROCJPEG_API),
};

const struct backend libraries_backend = {tables, COUNT_OF(tables), accept_tables};
