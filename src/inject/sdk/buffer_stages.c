#include "inject/sdk/buffer_stages.h"

#include "inject/sdk/buffers.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Further threads share the stages. One that holds fewer than MIN_RECORDS would save nothing. */
enum { STAGES = 32, MAX_STAGE_SIZE = 4096, MIN_RECORDS = 4, LOOKS_BEFORE_SLEEP = 2000 };

/* All zeros is a closed one. */
struct buffer_stage {
    alignas(64) atomic_bool locked; /* nothing is locked or waited for while it is */
    atomic_bool open;               /* may be read without the lock */
    size_t records, bytes;
    struct staged_record {
        uint64_t label, offset;
    } contents[MAX_STAGE_SIZE / MIN_RECORD_SIZE];
    alignas(64) char payloads[MAX_STAGE_SIZE];
};

static FAST_THREAD_LOCAL struct {
    unsigned number;           /* chooses its stage; 0 until it needs one */
    volatile bool holds_stage; /* seen by a signal handler that interrupts it */
} this_writer;

/* Never unmapped, since a writer may outlast the buffer. */
bool buffer_stages_create(struct buffer *buffer)
{
    /* Those that are open when a half is sealed must stay clear of the next half's marks too. */
    buffer->stage_size = MIN(MAX_STAGE_SIZE, MIN(buffer->watermark, buffer->capacity) / (STAGES + 1));
    buffer->stages = mmap(NULL, STAGES * sizeof *buffer->stages, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return buffer->stages != MAP_FAILED;
}

void buffer_stages_after_fork(struct buffer *buffer)
{
    madvise(buffer->stages, STAGES * sizeof *buffer->stages, MADV_DONTNEED);
}

/* The holder is soon done, unless it has lost its core, which yielding may not give back to a thread of lower
 * priority. The bare system call, unlike nanosleep, is no cancellation point. */
static COLD void await_unlocking(const struct buffer_stage *stage)
{
    for (int looks = 0; stage->locked; looks++) {
        if (looks >= LOOKS_BEFORE_SLEEP)
            syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1}, NULL);
    }
}

/* A mutex would take a second atomic operation to unlock. */
static inline void stage_lock(struct buffer_stage *stage)
{
    this_writer.holds_stage = true;
    while (unlikely(atomic_exchange(&stage->locked, true)))
        await_unlocking(stage);
}

static inline void stage_unlock(struct buffer_stage *stage)
{
    atomic_store_explicit(&stage->locked, false, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    this_writer.holds_stage = false;
}

static bool stage_open(struct buffer *buffer, struct buffer_stage *stage)
{
    stage->open = true; /* first, so that whoever sees it counted can find it */
    struct buffer_state state = buffer->state, next;
    do {
        next = state;
        next.stages++;
        if (!buffer_is_clear_of_marks(buffer, next, 0)) {
            stage->open = false;
            return false;
        }
    } while (!atomic_compare_exchange_weak(&buffer->state, &state, next));
    return true;
}

static void stage_move_in(struct buffer *buffer, struct buffer_stage *stage)
{
    struct buffer_state state = buffer->state, next;
    do {
        if (state_is_destroyed(state))
            return;
        next = state_after(state, stage->records, stage->bytes);
        next.stages--;
    } while (!claim_begin(buffer, &state, next));

    const struct buffer_half *half = &buffer->halves[state.half];
    char *payloads = memcpy(half->payloads + state_bytes(state), stage->payloads, stage->bytes);
    for (size_t i = 0; i < stage->records; i++)
        record_commit(&half->headers[state.records + i], stage->contents[i].label,
                      payloads + stage->contents[i].offset);
    claim_end();
}

static void stage_close(struct buffer *buffer, struct buffer_stage *stage)
{
    if (!stage->open)
        return;
    stage_move_in(buffer, stage);
    stage->records = stage->bytes = 0;
    stage->open = false;
}

bool buffer_stages_gather(struct buffer *buffer)
{
    if (this_writer.holds_stage)
        return false;
    for (struct buffer_stage *stage = buffer->stages; stage < buffer->stages + STAGES; stage++) {
        if (!stage->open)
            continue;
        stage_lock(stage);
        stage_close(buffer, stage);
        stage_unlock(stage);
    }
    return true;
}

static COLD bool stage_renew(struct buffer *buffer, struct buffer_stage *stage)
{
    stage_close(buffer, stage);
    return stage_open(buffer, stage);
}

static bool try_to_stage(struct buffer *buffer, uint64_t label, const void *record, size_t size)
{
    static atomic_uint writers;
    const size_t room = record_room(size);
    if (room * MIN_RECORDS > buffer->stage_size || unlikely(this_writer.holds_stage))
        return false;
    if (unlikely(!this_writer.number))
        this_writer.number = ++writers;

    struct buffer_stage *stage = &buffer->stages[this_writer.number % STAGES];
    stage_lock(stage);
    const bool fits =
        likely(stage->open && stage->bytes + room <= buffer->stage_size) || stage_renew(buffer, stage);
    if (fits) {
        const size_t offset = stage->bytes;
        stage->bytes += room;
        stage->contents[stage->records++] = (struct staged_record){label, offset};
        memcpy(stage->payloads + offset, record, size);
    }
    stage_unlock(stage);
    return fits;
}

void buffer_write_staged(struct buffer *buffer, uint32_t category, uint32_t kind, const void *record,
                         size_t size)
{
    if (!try_to_stage(buffer, record_label(category, kind), record, size))
        buffer_write(buffer, category, kind, record, size);
}
