/* A pointer for each thread that takes none of the library's scarce static storage. All zeros is an unset
 * one. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct thread_slot {
    atomic_uint key_plus_one;
};

static inline void *thread_slot_get(const struct thread_slot *slot)
{
    return slot->key_plus_one ? pthread_getspecific(slot->key_plus_one - 1) : NULL;
}

/* False if memory or keys ran out. */
static inline bool thread_slot_set(struct thread_slot *slot, const void *value)
{
    pthread_key_t key;
    if (!slot->key_plus_one && pthread_key_create(&key, NULL) == 0 &&
        !atomic_compare_exchange_strong(&slot->key_plus_one, &(unsigned){0}, key + 1))
        pthread_key_delete(key);
    return slot->key_plus_one && pthread_setspecific(slot->key_plus_one - 1, value) == 0;
}
