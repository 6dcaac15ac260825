#include "backends/cuda/cupti_buffers.h"

#include "backends/cuda/cupti_api.h"
#include "backends/cuda/cupti_records.h"
#include "backends/cuda/cupti_submissions.h"
#include "base/clock.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
    BUFFER_BYTES = 1 << 20,
    ALIGNMENT = 8,     /* of records */
    MOST_IDLE = 4,     /* kept for reuse */
    MOST_UNREAD = 256, /* past this, tools are not keeping up, and CUPTI drops and counts */
};

#define HELD_TOO_LONG (300 * NS_PER_MS)

struct buffer {
    uint8_t bytes[BUFFER_BYTES]; /* all zero when lent, so that no stale record is found in it */
    uint8_t reported[BUFFER_BYTES / ALIGNMENT / 8]; /* a bit for each place where a record may start */
    uint64_t lent_at;
    size_t used;
    bool returned, all_reported;
    struct buffer *next;
};

/* Guards both lists and `returned`. Only the polling thread takes a buffer out of `lent`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *lent, **lent_end = &lent, *idle;
static size_t idle_count, unread_count;

static struct buffer *buffer_obtain(void)
{
    pthread_mutex_lock(&lock);
    const bool allowed = unread_count < MOST_UNREAD;
    struct buffer *buffer = allowed ? idle : NULL;
    if (buffer) {
        idle = buffer->next;
        idle_count--;
    }
    pthread_mutex_unlock(&lock);
    if (buffer || !allowed)
        return buffer;
    buffer =
        mmap(NULL, sizeof *buffer, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return buffer == MAP_FAILED ? NULL : buffer;
}

void cuda_buffer_lend(uint8_t **bytes, size_t *size, size_t *most_records)
{
    struct buffer *buffer = buffer_obtain();
    *bytes = buffer ? buffer->bytes : NULL;
    *size = buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
    if (!buffer)
        return;
    buffer->lent_at = clock_now();
    buffer->returned = buffer->all_reported = false;
    buffer->next = NULL;
    pthread_mutex_lock(&lock);
    *lent_end = buffer;
    lent_end = &buffer->next;
    pthread_mutex_unlock(&lock);
}

void cuda_buffer_take_back(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t used)
{
    pthread_mutex_lock(&lock);
    struct buffer *buffer = lent;
    while (buffer && buffer->bytes != bytes) /* an earlier user of CUPTI may have lent it */
        buffer = buffer->next;
    if (buffer) {
        buffer->used = used;
        buffer->returned = true;
        unread_count++;
    }
    pthread_mutex_unlock(&lock);
    if (used > BUFFER_BYTES / 2)
        sdk_poll_soon();
}

static struct buffer *take_first_returned(void)
{
    pthread_mutex_lock(&lock);
    struct buffer **link = &lent;
    while (*link && !(*link)->returned)
        link = &(*link)->next;
    struct buffer *buffer = *link;
    if (buffer) {
        *link = buffer->next;
        lent_end = buffer->next ? lent_end : link;
        unread_count--;
    }
    pthread_mutex_unlock(&lock);
    return buffer;
}

/* Clearing it here spares the launching thread. */
static void buffer_recycle(struct buffer *buffer)
{
    memset(buffer->bytes, 0, buffer->used);
    memset(buffer->reported, 0, sizeof buffer->reported);
    pthread_mutex_lock(&lock);
    const bool kept = idle_count < MOST_IDLE;
    if (kept) {
        buffer->next = idle;
        idle = buffer;
        idle_count++;
    }
    pthread_mutex_unlock(&lock);
    if (!kept)
        munmap(buffer, sizeof *buffer);
}

static void report_once(struct buffer *buffer, const CUpti_Activity *record)
{
    const size_t place = (size_t)((const uint8_t *)record - buffer->bytes) / ALIGNMENT;
    if (buffer->reported[place / 8] >> place % 8 & 1)
        return;
    buffer->reported[place / 8] |= 1 << place % 8;
    cuda_record_report(record);
}

void cuda_buffers_read_returned(void)
{
    for (struct buffer *buffer; (buffer = take_first_returned());) {
        submissions_collect();
        CUpti_Activity *record = NULL;
        while (buffer->used &&
               cupti.ActivityGetNextRecord(buffer->bytes, buffer->used, &record) == CUPTI_SUCCESS)
            report_once(buffer, record);
        buffer_recycle(buffer);
    }
}

/* CUPTI completes each record in place and sets its kind last. Until then nothing tells the record's size, so
 * the finished ones after it are found by their kind and by two times that lie in the buffer's life. */
static void report_finished(struct buffer *buffer, uint64_t now)
{
    enum { SMALLEST_RECORD = 64, LARGEST_RECORD = 256 };
    const uint64_t since = buffer->lent_at - 100 * NS_PER_MS; /* device times are fitted to our clock */
    size_t end_of_last = 0;
    bool has_gap = false;
    for (size_t offset = 0; offset < BUFFER_BYTES;) {
        const CUpti_Activity *record = (const CUpti_Activity *)(buffer->bytes + offset);
        const size_t size = cuda_record_finished(record, BUFFER_BYTES - offset, since, now);
        if (size) {
            report_once(buffer, record);
            has_gap |= offset - end_of_last >= SMALLEST_RECORD;
            end_of_last = offset + size;
        }
        offset += size ? size : ALIGNMENT;
    }
    buffer->all_reported = !has_gap && BUFFER_BYTES - end_of_last < LARGEST_RECORD;
}

static struct buffer *follow(struct buffer **link)
{
    pthread_mutex_lock(&lock);
    struct buffer *buffer = *link;
    pthread_mutex_unlock(&lock);
    return buffer;
}

void cuda_buffers_read_held(void)
{
    const uint64_t now = clock_now(); /* work that had ended by now was submitted before this collection */
    submissions_collect();
    for (struct buffer *buffer = follow(&lent); buffer && buffer->lent_at + HELD_TOO_LONG < now;
         buffer = follow(&buffer->next)) {
        if (!buffer->all_reported)
            report_finished(buffer, now);
    }
}

bool cuda_buffers_any_lent(void)
{
    return follow(&lent);
}
