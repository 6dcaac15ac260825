#include "counters/builtin.h"

#include <string.h>

enum { MAX_ALTERNATIVES = 4 };

struct portable {
    const char *name, *description;
    struct {
        const char *architectures, *expression;
    } alternatives[MAX_ALTERNATIVES];
};

#define COUNTER(name, description, ...) {#name, description, {__VA_ARGS__}},
#define ON(architectures, expression) \
    {                                 \
        architectures, expression     \
    }

static const struct portable portables[] = {
#include "counters/portable.def"
};

void portable_add(struct catalogue *catalogue)
{
    for (const struct portable *portable = portables; portable < portables + COUNT_OF(portables);
         portable++) {
        for (size_t i = 0; i < MAX_ALTERNATIVES && portable->alternatives[i].expression; i++) {
            const struct counter *added;
            struct error ignored; /* the hardware lacks an input, or the name is already defined */
            if (catalogue_matches(catalogue, portable->alternatives[i].architectures))
                catalogue_derive(catalogue, portable->name, portable->alternatives[i].expression,
                                 portable->description, &added, &ignored);
        }
    }
}

bool portable_exists(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(portables); i++)
        if (!strcmp(portables[i].name, name))
            return true;
    return false;
}
