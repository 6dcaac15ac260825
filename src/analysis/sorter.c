#include "analysis/sorter.h"

#include "base/array.h"
#include "base/macros.h"
#include "base/must.h"

#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 256, BLOCK_RECORDS = 64, BLOCKS_BETWEEN_TRIMS = 256 };

/* A sorted batch, packed in blocks. A block holds a column for each word of the records: a width in bytes,
 * and then in that width the zigzag difference of each from the record before. */
struct run {
    uint8_t *memory; /* NULL if it is in the file */
    size_t offset;
    const uint8_t *cursor;
    size_t still_packed;    /* records */
    uint64_t *block;        /* the latest to be unpacked */
    uint64_t *record, *end; /* what is left of it */
};

struct sorter {
    size_t words, batch_limit;
    uint64_t *batch;
    size_t count, capacity;

    bool reading;
    uint64_t *ready, *ready_end; /* the records that are known to come next */

    int descriptor;
    size_t file_size;
    uint8_t *mapping;
    ARRAY(struct run) runs; /* while merging, the first `live_runs` are a heap */
    size_t live_runs, blocks_read;
};

struct sorter *sorter_create(size_t record_size, size_t batch_bytes)
{
    struct sorter *sorter = must(calloc(1, sizeof *sorter));
    sorter->words = record_size / sizeof(uint64_t);
    sorter->batch_limit = MAX(batch_bytes / record_size, 1);
    sorter->descriptor = -1;
    return sorter;
}

void sorter_clear(struct sorter *sorter)
{
    array_for_each(run, &sorter->runs) {
        free(run->memory);
        free(run->block);
    }
    array_free(&sorter->runs);
    if (sorter->mapping)
        munmap(sorter->mapping, sorter->file_size);
    if (sorter->descriptor >= 0)
        close(sorter->descriptor);
    *sorter = (struct sorter){sorter->words, sorter->batch_limit, sorter->batch, .capacity = sorter->capacity,
                              .descriptor = -1};
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    sorter_clear(sorter);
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

/* Records are too short to be worth a call to memcpy. */
static inline uint64_t *copy_record(uint64_t *to, const void *from, size_t words)
{
    for (size_t i = 0; i < words; i++)
        memcpy(to + i, (const char *)from + i * sizeof *to, sizeof *to);
    return to + words;
}

/* Merges two neighbours that are each in order, moving only the part that overlaps. */
static void merge_stretches(const uint64_t *first, uint64_t *right, const uint64_t *end, size_t words,
                            uint64_t *scratch)
{
    uint64_t *to = right;
    while (to > first && precedes(right, to - words, words))
        to -= words;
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

/* A natural merge sort. Joins up to 2^levels stretches that came in order, and gives the end of the last. */
static uint64_t *sort_stretches(uint64_t *first, const uint64_t *end, unsigned levels, size_t words,
                                uint64_t *scratch)
{
    uint64_t *sorted = first + words;
    while (sorted < end && !precedes(sorted, sorted - words, words))
        sorted += words;
    for (unsigned level = 0; level < levels && sorted < end; level++) {
        uint64_t *right = sorted;
        sorted = sort_stretches(right, end, level, words, scratch);
        merge_stretches(first, right, sorted, words, scratch);
    }
    return sorted;
}

static void batch_sort(struct sorter *sorter)
{
    const size_t total = sorter->count * sorter->words;
    if (!total)
        return;
    uint64_t *scratch = must(malloc(total * sizeof *scratch));
    sort_stretches(sorter->batch, sorter->batch + total, UINT_MAX, sorter->words, scratch);
    free(scratch);
}

/* Whole words are stored and loaded whatever the width, so a run ends with a word to spare. */
static uint8_t *column_pack(uint8_t *at, const uint64_t *column, size_t count, size_t words, uint64_t before)
{
    uint64_t zigzags[BLOCK_RECORDS], bits = 0;
    for (size_t i = 0; i < count; before = column[i++ * words]) {
        const uint64_t difference = column[i * words] - before;
        bits |= zigzags[i] = difference << 1 ^ -(difference >> 63);
    }
    const size_t width = *at++ = bits ? (uint8_t)(sizeof bits - (size_t)__builtin_clzll(bits) / 8) : 0;
    for (size_t i = 0; width && i < count; i++, at += width)
        memcpy(at, &(uint64_t){htole64(zigzags[i])}, sizeof *zigzags);
    return at;
}

static const uint8_t *column_unpack(const uint8_t *at, uint64_t *column, size_t count, size_t words,
                                    uint64_t before)
{
    const size_t width = *at++;
    const uint64_t mask = width ? UINT64_MAX >> (64 - 8 * width) : 0;
    for (size_t i = 0; i < count; i++, at += width) {
        uint64_t zigzag;
        memcpy(&zigzag, at, sizeof zigzag);
        zigzag = le64toh(zigzag) & mask;
        column[i * words] = before += zigzag >> 1 ^ -(zigzag & 1);
    }
    return at;
}

static uint8_t *batch_pack(const struct sorter *sorter, size_t *size)
{
    const size_t words = sorter->words, count = sorter->count;
    uint8_t *bytes =
        must(malloc(words * (count * sizeof(uint64_t) + howmany(count, BLOCK_RECORDS)) + sizeof(uint64_t)));
    uint8_t *at = bytes;
    for (size_t first = 0; first < count; first += BLOCK_RECORDS) {
        for (size_t word = 0; word < words; word++) {
            const uint64_t *column = sorter->batch + first * words + word;
            at = column_pack(at, column, MIN(count - first, BLOCK_RECORDS), words,
                             first ? *(column - words) : 0);
        }
    }
    memset(at, 0, sizeof(uint64_t));
    *size = (size_t)(at - bytes) + sizeof(uint64_t);
    return bytes;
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
    size_t size;
    uint8_t *bytes = batch_pack(sorter, &size);
    struct run *run = must(array_push(&sorter->runs));
    *run = (struct run){.offset = sorter->file_size, .still_packed = sorter->count};
    if (file_append(sorter, bytes, size))
        free(bytes);
    else
        run->memory = must(realloc(bytes, size));
    sorter->count = 0;
}

static COLD void batch_make_room(struct sorter *sorter)
{
    if (sorter->count == sorter->batch_limit) {
        batch_retire(sorter);
    } else {
        sorter->capacity = MIN(MAX(2 * sorter->capacity, FIRST_CAPACITY), sorter->batch_limit);
        sorter->batch = must(realloc(sorter->batch, sorter->capacity * sorter->words * sizeof(uint64_t)));
    }
}

void *sorter_push(struct sorter *sorter)
{
    if (unlikely(sorter->count == sorter->capacity))
        batch_make_room(sorter);
    return sorter->batch + sorter->count++ * sorter->words;
}

void sorter_add(struct sorter *sorter, const void *record)
{
    copy_record(sorter_push(sorter), record, sorter->words);
}

static void run_unpack(struct sorter *sorter, struct run *run)
{
    const size_t words = sorter->words, count = MIN(run->still_packed, BLOCK_RECORDS);
    for (size_t word = 0; word < words; word++)
        run->cursor = column_unpack(run->cursor, run->block + word, count, words,
                                    run->end ? (run->end - words)[word] : 0);
    run->still_packed -= count;
    run->record = run->block;
    run->end = run->block + count * words;
    /* Pages that have been read would otherwise count as this process's memory. */
    if (++sorter->blocks_read % BLOCKS_BETWEEN_TRIMS == 0 && sorter->mapping)
        madvise(sorter->mapping, sorter->file_size, MADV_DONTNEED);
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
    sorter->capacity = 0;
    if (sorter->file_size) {
        void *mapping = mmap(NULL, sorter->file_size, PROT_READ, MAP_SHARED, sorter->descriptor, 0);
        sorter->mapping = must(mapping == MAP_FAILED ? NULL : mapping);
    }
    array_for_each(run, &sorter->runs) {
        run->cursor = must(run->memory ?: sorter->mapping + run->offset);
        run->block = must(calloc(MIN(run->still_packed, BLOCK_RECORDS) * sorter->words, sizeof *run->block));
        run_unpack(sorter, run);
    }
    sorter->live_runs = sorter->runs.count;
    for (size_t i = sorter->live_runs; i--;)
        heap_sift(sorter, i);
}

/* Moves the heap's first run past the records that were ready. */
static void merge_step(struct sorter *sorter)
{
    struct run *heap = sorter->runs.items;
    heap->record = sorter->ready_end;
    if (heap->record == heap->end && heap->still_packed)
        run_unpack(sorter, heap);
    else if (heap->record == heap->end)
        runs_swap(heap, &heap[--sorter->live_runs]);
    heap_sift(sorter, 0);
}

/* Records that came nearly in order leave runs that hardly overlap, so most blocks are ready whole. */
static void merge_find_ready(struct sorter *sorter)
{
    const struct run *heap = sorter->runs.items;
    uint64_t rival = UINT64_MAX;
    for (size_t child = 1; child < MIN(sorter->live_runs, 3); child++)
        rival = MIN(rival, heap[child].record[0]);
    uint64_t *end = *(heap->end - sorter->words) < rival ? heap->end : heap->record + sorter->words;
    while (end < heap->end && *end < rival)
        end += sorter->words;
    sorter->ready = heap->record;
    sorter->ready_end = end;
}

/* False after the last record. */
static bool find_ready(struct sorter *sorter)
{
    if (sorter->live_runs) {
        merge_step(sorter);
    } else if (!sorter->reading && sorter->runs.count) {
        merge_start(sorter);
    } else if (!sorter->reading && sorter->count) {
        batch_sort(sorter);
        sorter->ready = sorter->batch;
        sorter->ready_end = sorter->batch + sorter->count * sorter->words;
    }
    sorter->reading = true;
    if (sorter->live_runs)
        merge_find_ready(sorter);
    return sorter->ready != sorter->ready_end;
}

const void *sorter_next(struct sorter *sorter)
{
    if (unlikely(sorter->ready == sorter->ready_end) && !find_ready(sorter))
        return NULL;
    const uint64_t *record = sorter->ready;
    sorter->ready += sorter->words;
    return record;
}
