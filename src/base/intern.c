#include "base/intern.h"

#include "base/hash.h"

#include <string.h>

/* Strings whose hashes collide take successive keys. Leaves in `key` the one that is free. */
static ssize_t search(const struct intern *set, const void *bytes, size_t size, uint64_t *key)
{
    for (*key = hash_bytes(bytes, size, 0) >> 1;; ++*key) {
        const uint64_t *number = map_find(&set->by_hash, *key);
        if (!number)
            return -1;
        const struct interned *entry = &set->entries.items[*number];
        if (entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
            return (ssize_t)*number;
    }
}

ssize_t intern_find(const struct intern *set, const void *bytes, size_t size)
{
    uint64_t key;
    return search(set, bytes, size, &key);
}

ssize_t intern_add(struct intern *set, const void *bytes, size_t size)
{
    uint64_t key;
    const ssize_t known = search(set, bytes, size, &key);
    if (known >= 0)
        return known;

    const size_t number = set->entries.count;
    char *copy = malloc(size + 1);
    if (!copy || !array_push(&set->entries) || !map_set(&set->by_hash, key, number)) {
        set->entries.count = number;
        free(copy);
        return -1;
    }
    memcpy(copy, bytes, size);
    copy[size] = '\0';
    set->entries.items[number] = (struct interned){copy, size};
    return (ssize_t)number;
}

void intern_free(struct intern *set)
{
    array_for_each(entry, &set->entries)
        free(entry->bytes);
    array_free(&set->entries);
    map_free(&set->by_hash);
}
