/* Adds up the time of a trace's kernels through the reader API. Usage: read_trace TRACE */
#include <wavetap/reader.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static int64_t find_column(struct ArrowArrayStream *stream, const char *name)
{
    struct ArrowSchema schema;
    stream->get_schema(stream, &schema);
    int64_t column = 0;
    while (strcmp(schema.children[column]->name, name) != 0)
        column++;
    schema.release(&schema);
    return column;
}

int main(int argc, char **argv)
{
    struct ArrowArrayStream kernels;
    wavetap_trace_t *trace = argc == 2 ? wavetap_trace_open(argv[1]) : NULL;
    if (!trace || wavetap_trace_stream(trace, "kernels", WAVETAP_ALL_RANKS, &kernels) < 0) {
        fprintf(stderr, "%s\n", argc == 2 ? wavetap_last_error() : "usage: read_trace TRACE");
        return 1;
    }
    for (size_t i = 0; wavetap_trace_missing(trace, i); i++)
        fprintf(stderr, "missing: %s\n", wavetap_trace_missing(trace, i));
    wavetap_trace_close(trace);

    const int64_t column = find_column(&kernels, "duration_ns");
    int64_t count = 0, total = 0;
    struct ArrowArray batch;
    int status;
    while ((status = kernels.get_next(&kernels, &batch)) == 0 && batch.release) {
        const int64_t *durations = batch.children[column]->buffers[1];
        for (int64_t row = 0; row < batch.length; row++)
            total += durations[row];
        count += batch.length;
        batch.release(&batch);
    }
    if (status)
        fprintf(stderr, "%s\n", kernels.get_last_error(&kernels));
    else
        printf("%" PRId64 " kernels, %" PRId64 " ns\n", count, total);
    kernels.release(&kernels);
    return status != 0;
}
