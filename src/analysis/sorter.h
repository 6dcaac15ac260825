/* Sorts any number of records in bounded memory, and fastest when they are nearly in order.
 *
 * A record is a struct of 64-bit words, ordered by its first, then its second, and so on. Each full batch
 * is packed into a nameless file in $TMPDIR, or stays packed in memory if it cannot be written there. */
#pragma once

#include <stddef.h>

enum { SORTER_BATCH_BYTES = 8 << 20 };

struct sorter;

struct sorter *sorter_create(size_t record_size, size_t batch_bytes);
void sorter_free(struct sorter *sorter);

/* Empties it for another use, which is spared the page faults of a new one. */
void sorter_clear(struct sorter *sorter);

void sorter_add(struct sorter *sorter, const void *record);

/* The same without the copy: a place that the caller fills, whole, before the next call. */
void *sorter_push(struct sorter *sorter);

/* The next record, which lasts until the next call, or NULL after the last. Add none after this. */
const void *sorter_next(struct sorter *sorter);
