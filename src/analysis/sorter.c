#include "analysis/sorter.h"

#include "base/array.h"
#include "base/macros.h"
#include "base/must.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_VARINT = 10, FIRST_CAPACITY = 256, RECORDS_BETWEEN_TRIMS = 1 << 16 };

/* A sorted batch. Each word is packed as a zigzag varint of its difference from the record before. */
struct run {
    uint8_t *memory; /* NULL if it is in the file */
    size_t offset, size;
    const uint8_t *cursor, *end;
    uint64_t *record;
};

struct sorter {
    size_t words, batch_limit;
    uint64_t *batch;
    size_t count, capacity, taken;

    int descriptor;
    size_t file_size;
    uint8_t *mapping;
    ARRAY(struct run) runs; /* while merging, the first `live_runs` are a heap */
    size_t live_runs;
    uint64_t rival; /* the least first word of the runs but the heap's first */
    bool reading;
};

struct sorter *sorter_create(size_t record_size, size_t batch_bytes)
{
    struct sorter *sorter = must(calloc(1, sizeof *sorter));
    sorter->words = record_size / sizeof(uint64_t);
    sorter->batch_limit = MAX(batch_bytes / record_size, 1);
    sorter->descriptor = -1;
    return sorter;
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    array_for_each(run, &sorter->runs) {
        free(run->memory);
        free(run->record);
    }
    array_free(&sorter->runs);
    if (sorter->mapping)
        munmap(sorter->mapping, sorter->file_size);
    if (sorter->descriptor >= 0)
        close(sorter->descriptor);
    free(sorter->batch);
    free(sorter);
}

static inline bool precedes(const uint64_t *left, const uint64_t *right, size_t words)
{
    for (size_t i = 0; i < words; i++)
        if (left[i] != right[i])
            return left[i] < right[i];
    return false;
}

/* Intervals are the commonest records, and too short to be worth a call. */
static inline uint64_t *copy_record(uint64_t *to, const uint64_t *from, size_t words)
{
    return words == 2 ? mempcpy(to, from, 2 * sizeof *to) : mempcpy(to, from, words * sizeof *to);
}

/* A merge sort that moves only the part of each pair of halves that overlaps. */
static void sort_records(uint64_t *first, size_t count, size_t words, uint64_t *scratch)
{
    size_t in_order = 1;
    while (in_order < count && !precedes(first + in_order * words, first + (in_order - 1) * words, words))
        in_order++;
    if (in_order >= count)
        return;
    uint64_t *right = first + count / 2 * words, *const end = first + count * words;
    if (in_order < count / 2)
        sort_records(first, count / 2, words, scratch);
    sort_records(right, count - count / 2, words, scratch);

    uint64_t *to = right;
    while (to > first && precedes(right, to - words, words))
        to -= words;
    if (to == right)
        return;
    const uint64_t *left = scratch, *left_end = mempcpy(scratch, to, (size_t)(right - to) * sizeof *to);
    while (left < left_end) {
        if (right < end && precedes(right, left, words)) {
            to = copy_record(to, right, words);
            right += words;
        } else {
            to = copy_record(to, left, words);
            left += words;
        }
    }
}

static void batch_sort(struct sorter *sorter)
{
    uint64_t *scratch = must(malloc((sorter->count / 2 + 1) * sorter->words * sizeof *scratch));
    sort_records(sorter->batch, sorter->count, sorter->words, scratch);
    free(scratch);
}

static size_t batch_pack(const struct sorter *sorter, uint8_t *bytes)
{
    const uint64_t *batch = sorter->batch;
    const size_t words = sorter->words, total = sorter->count * words;
    uint8_t *at = bytes;
    for (size_t i = 0; i < total; i++) {
        const uint64_t difference = batch[i] - (i < words ? 0 : batch[i - words]);
        uint64_t value = difference << 1 ^ -(difference >> 63);
        for (; value >= 0x80; value >>= 7)
            *at++ = (uint8_t)(value | 0x80);
        *at++ = (uint8_t)value;
    }
    return (size_t)(at - bytes);
}

static bool file_append(struct sorter *sorter, const uint8_t *bytes, size_t size)
{
    if (sorter->descriptor < 0)
        sorter->descriptor = open(getenv("TMPDIR") ?: P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    struct rlimit limit; /* passing it would raise SIGXFSZ */
    if (sorter->descriptor < 0 || getrlimit(RLIMIT_FSIZE, &limit) < 0 ||
        sorter->file_size + size > limit.rlim_cur ||
        pwrite(sorter->descriptor, bytes, size, (off_t)sorter->file_size) != (ssize_t)size)
        return false;
    sorter->file_size += size;
    return true;
}

static void batch_retire(struct sorter *sorter)
{
    batch_sort(sorter);
    uint8_t *bytes = must(malloc(sorter->count * sorter->words * MAX_VARINT + 1));
    struct run *run = must(array_push(&sorter->runs));
    run->offset = sorter->file_size;
    run->size = batch_pack(sorter, bytes);
    if (file_append(sorter, bytes, run->size))
        free(bytes);
    else
        run->memory = must(realloc(bytes, run->size + 1));
    sorter->count = 0;
}

void sorter_add(struct sorter *sorter, const void *record)
{
    const size_t size = sorter->words * sizeof(uint64_t);
    if (unlikely(sorter->count == sorter->batch_limit)) {
        batch_retire(sorter);
    } else if (unlikely(sorter->count == sorter->capacity)) {
        sorter->capacity = MIN(MAX(2 * sorter->capacity, FIRST_CAPACITY), sorter->batch_limit);
        sorter->batch = must(realloc(sorter->batch, sorter->capacity * size));
    }
    copy_record(sorter->batch + sorter->count++ * sorter->words, record, sorter->words);
}

static void run_advance(struct run *run, size_t words)
{
    const uint8_t *at = run->cursor;
    for (size_t i = 0; i < words; i++) {
        uint64_t value = *at & 0x7f;
        for (unsigned shift = 7; *at++ & 0x80; shift += 7)
            value |= (uint64_t)(*at & 0x7f) << shift;
        run->record[i] += value >> 1 ^ -(value & 1);
    }
    run->cursor = at;
}

static void runs_swap(struct run *one, struct run *other)
{
    const struct run kept = *one;
    *one = *other;
    *other = kept;
}

static void heap_sift(struct sorter *sorter, size_t parent)
{
    struct run *heap = sorter->runs.items;
    for (size_t child; (child = 2 * parent + 1) < sorter->live_runs; parent = child) {
        if (child + 1 < sorter->live_runs)
            child += precedes(heap[child + 1].record, heap[child].record, sorter->words);
        if (!precedes(heap[child].record, heap[parent].record, sorter->words))
            return;
        runs_swap(&heap[parent], &heap[child]);
    }
}

static void merge_start(struct sorter *sorter)
{
    batch_retire(sorter);
    free(sorter->batch);
    sorter->batch = NULL;
    if (sorter->file_size) {
        void *mapping = mmap(NULL, sorter->file_size, PROT_READ, MAP_SHARED, sorter->descriptor, 0);
        sorter->mapping = must(mapping == MAP_FAILED ? NULL : mapping);
    }
    array_for_each(run, &sorter->runs) {
        run->cursor = must(run->memory ?: sorter->mapping + run->offset);
        run->end = run->cursor + run->size;
        run->record = must(calloc(sorter->words, sizeof *run->record));
        run_advance(run, sorter->words);
    }
    sorter->live_runs = sorter->runs.count;
    for (size_t i = sorter->live_runs; i--;)
        heap_sift(sorter, i);
}

static void merge_step(struct sorter *sorter)
{
    struct run *heap = sorter->runs.items;
    const bool goes_on = heap->cursor < heap->end;
    if (goes_on)
        run_advance(heap, sorter->words);
    else
        runs_swap(heap, &heap[--sorter->live_runs]);
    /* Records that came nearly in order leave runs that hardly overlap. */
    if (!goes_on || heap->record[0] >= sorter->rival) {
        heap_sift(sorter, 0);
        sorter->rival = UINT64_MAX;
        for (size_t child = 1; child < MIN(sorter->live_runs, 3); child++)
            sorter->rival = MIN(sorter->rival, heap[child].record[0]);
    }
    /* Pages that have been read would otherwise count as this process's memory. */
    if (++sorter->taken % RECORDS_BETWEEN_TRIMS == 0 && sorter->mapping)
        madvise(sorter->mapping, sorter->file_size, MADV_DONTNEED);
}

const void *sorter_next(struct sorter *sorter)
{
    if (unlikely(!sorter->reading)) {
        sorter->reading = true;
        if (sorter->runs.count)
            merge_start(sorter);
        else
            batch_sort(sorter);
    } else if (sorter->live_runs) {
        merge_step(sorter);
    }
    if (sorter->live_runs)
        return sorter->runs.items[0].record;
    return sorter->taken < sorter->count ? sorter->batch + sorter->taken++ * sorter->words : NULL;
}
