/* decode_tokens TRACE: how fast one core turns tokens into waves, in the fastest of several rounds of CPU
 * time. Prints the seconds, the instructions, and the most heap that the decoder held. */
#include "base/clock.h"
#include "base/file.h"
#include "threadtrace/decoder.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/param.h>

enum { ROUNDS = 7 };

static size_t heap_size(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void note_heap(void *peak, const struct att_wave *wave)
{
    const size_t size = heap_size();
    *(size_t *)peak = MAX(*(size_t *)peak, size);
}

int main(int argc, char **argv)
{
    struct error error = {"usage: decode_tokens TRACE"};
    size_t size;
    char *trace = argc == 2 ? file_read(argv[1], SIZE_MAX / 2, &size, &error) : NULL;
    const size_t before = heap_size();
    size_t peak = before;
    struct att_summary summary;
    if (!trace || att_decode(trace, size, NULL, &(struct att_sink){&peak, note_heap}, &summary, &error) < 0) {
        fprintf(stderr, "%s\n", error.text);
        return EXIT_FAILURE;
    }
    uint64_t fastest = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
        att_decode(trace, size, NULL, &(struct att_sink){0}, &summary, &error);
        const uint64_t taken = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
        fastest = MIN(fastest, taken);
    }
    printf("%f %llu %zu\n", (double)fastest / NS_PER_SECOND, (unsigned long long)summary.instructions,
           peak - before);
    free(trace);
    return EXIT_SUCCESS;
}
