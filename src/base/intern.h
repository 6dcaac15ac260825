/* Gives each distinct byte string a number, counting from 0. All zeros is an empty set. Not thread-safe. */
#pragma once

#include "base/array.h"
#include "base/map.h"

#include <sys/types.h>

struct interned {
    char *bytes; /* NUL-terminated; stays in place until intern_free */
    size_t size;
};

struct intern {
    ARRAY(struct interned) entries;
    struct map by_hash;
};

/* The string's number, or -1 if it is absent. */
ssize_t intern_find(const struct intern *set, const void *bytes, size_t size);

/* The string's number, after copying it in if it was absent. -1 if memory ran out. */
ssize_t intern_add(struct intern *set, const void *bytes, size_t size);

static inline const char *intern_text(const struct intern *set, size_t number)
{
    return set->entries.items[number].bytes;
}

void intern_free(struct intern *set);
