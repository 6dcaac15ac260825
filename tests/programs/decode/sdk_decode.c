/* sdk_decode TRACE [ID ADDRESS CODE_OBJECT]: prints the SDK decoder's records, one JSON list a line, and
 * checks how its functions answer misuse. */
#include "base/file.h"

#include <inttypes.h>
#include <rocprofiler-sdk/experimental/thread-trace/trace_decoder.h>
#include <stdio.h>
#include <stdlib.h>

#define RECORD(kind) ROCPROFILER_THREAD_TRACE_DECODER_RECORD_##kind
#define SDK(type) rocprofiler_thread_trace_decoder_##type##_t
#define expect(call, status) ((call) == ROCPROFILER_STATUS_##status ? (void)0 : die(#call))
#define print(kind, ...) \
    print_values(kind, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static _Noreturn void die(const char *what)
{
    fprintf(stderr, "failed: %s\n", what);
    exit(EXIT_FAILURE);
}

static void print_values(const char *kind, const uint64_t *values, size_t count)
{
    printf("[\"%s\"", kind);
    for (size_t i = 0; i < count; i++)
        printf(",%" PRIu64, values[i]);
    puts("]");
}

static void print_wave(const SDK(wave) * wave)
{
    print("wave", wave->cu, wave->simd, wave->wave_id, wave->begin_time, wave->end_time);
    for (size_t i = 0; i < wave->instructions_size; i++) {
        const SDK(inst) *row = &wave->instructions_array[i];
        print("instruction", row->time, row->category, row->stall, row->duration, row->pc.marker_id,
              row->pc.addr);
    }
    for (size_t i = 0; i < wave->timeline_size; i++)
        print("state", wave->timeline_array[i].type, wave->timeline_array[i].duration);
}

static void print_record(SDK(record_type) type, void *records, uint64_t index, SDK(id) decoder)
{
    if (type == RECORD(WAVE)) {
        print_wave((SDK(wave) *)records + index);
    } else if (type == RECORD(OCCUPANCY)) {
        const SDK(occupancy) *row = (SDK(occupancy) *)records + index;
        print("occupancy", row->time, row->cu, row->simd, row->slot, row->start, row->pc.marker_id,
              row->pc.addr);
    } else if (type == RECORD(PERFEVENT)) {
        const SDK(perfevent) *row = (SDK(perfevent) *)records + index;
        print("counters", row->time, row->events0, row->events1, row->events2, row->events3, row->CU,
              row->bank);
    } else if (type == RECORD(SHADERDATA)) {
        const SDK(shaderdata) *row = (SDK(shaderdata) *)records + index;
        print("shaderdata", row->time, row->value);
    } else if (type == RECORD(REALTIME)) {
        const SDK(realtime) *row = (SDK(realtime) *)records + index;
        print("realtime", row->shader_clock, row->realtime_clock);
    } else if (type == RECORD(RT_FREQUENCY)) {
        print("frequency", *(uint64_t *)records);
    } else if (type == RECORD(INFO) &&
               rocprofiler_thread_trace_decoder_info_string(decoder, ((SDK(info) *)records)[index])) {
        print("info", ((SDK(info) *)records)[index]);
    }
}

static void on_records(SDK(record_type) type, void *records, uint64_t count, void *context)
{
    const SDK(id) decoder = *(SDK(id) *)context;
    if (type == RECORD(GFXIP))
        print("gfxip", (uintptr_t)records);
    for (uint64_t i = 0; i < count; i++)
        print_record(type, records, i, decoder);
    expect(rocprofiler_thread_trace_decoder_codeobj_unload(decoder, 3), ERROR_CONFIGURATION_LOCKED);
}

static char *read_or_die(const char *path, size_t *size)
{
    struct error error;
    char *bytes = file_read(path, 1 << 30, size, &error);
    if (!bytes)
        die(error.text);
    return bytes;
}

int main(int argc, char **argv)
{
    size_t size, code_size;
    char *trace = read_or_die(argv[1], &size), junk[] = "neither a trace nor a code object";
    const uint64_t id = argc == 5 ? strtoull(argv[2], NULL, 0) : 0;
    SDK(id) decoder = {1};
    expect(rocprofiler_trace_decode(decoder, on_records, trace, size, &decoder), ERROR_INVALID_ARGUMENT);
    expect(rocprofiler_thread_trace_decoder_create(&decoder, "/opt/rocm/lib"), SUCCESS);
    expect(rocprofiler_thread_trace_decoder_codeobj_load(decoder, 9, 0, 0, junk, sizeof junk), ERROR);
    if (id) {
        char *code = read_or_die(argv[4], &code_size);
        expect(rocprofiler_thread_trace_decoder_codeobj_load(decoder, id, strtoull(argv[3], NULL, 0), 1 << 16,
                                                             code, code_size),
               SUCCESS);
        free(code);
    }
    expect(rocprofiler_trace_decode(decoder, on_records, junk, sizeof junk, &decoder),
           ERROR_AGENT_ARCH_NOT_SUPPORTED);
    expect(rocprofiler_trace_decode(decoder, on_records, trace, size, &decoder), SUCCESS);
    if (id)
        expect(rocprofiler_thread_trace_decoder_codeobj_unload(decoder, id), SUCCESS);
    expect(rocprofiler_thread_trace_decoder_codeobj_unload(decoder, id), ERROR);
    rocprofiler_thread_trace_decoder_destroy(decoder);
    expect(rocprofiler_trace_decode(decoder, on_records, trace, size, &decoder), ERROR_INVALID_ARGUMENT);
    free(trace);
    return EXIT_SUCCESS;
}
