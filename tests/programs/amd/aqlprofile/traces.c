#include "stand_in.h"

#include <hsa/hsa_ext_amd.h>

#include <assert.h>
#include <sys/param.h>

#define PARAMETER(name) HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_##name

enum {
    BASE = 0xc330,
    SIZE = 0xc331,
    MASK = 0xc332,
    MODE = 0xc336,
    BASE_HIGH = 0xc337,
    WRITTEN = 0xc339,
    NOTE = 0xc342
};
enum { ON = 1 << 21, PAGE = 4096, UNIT = 32, MOST_ENGINES = 32 };

struct profile {
    hsa_agent_t agent;
    const hsa_ven_amd_aqlprofile_parameter_t *parameters;
    uint32_t parameter_count;
};

struct code_object {
    uint64_t id, address, size;
    hsa_agent_t agent;
    uint32_t flags; /* 1 for an unload, 2 for loaded from the start */
};

struct trace {
    struct holder holder;
    uint32_t engine_mask, unit, simds, engines_per_xcc;
    uint64_t size_each;
    char *buffer;
    uint32_t *written;
};

static char *engine_buffer(const struct trace *trace, unsigned engine)
{
    return trace->buffer + trace->size_each * __builtin_popcount(trace->engine_mask & ((1U << engine) - 1));
}

static void control_build(const struct trace *trace, command_list *commands, bool starts)
{
    register_set(commands, INDEX_REGISTER, EVERYWHERE);
    register_set(commands, starts ? MASK : MODE, starts ? trace->unit : 0);
    for_each_bit(engine, trace->engine_mask) {
        command_list inner = {0};
        const uint64_t page = (uintptr_t)engine_buffer(trace, engine) / PAGE;
        register_set(&inner, INDEX_REGISTER, engine % trace->engines_per_xcc << 16);
        if (starts) {
            register_set(&inner, BASE, page);
            register_set(&inner, BASE_HIGH, page >> 32);
            register_set(&inner, SIZE, trace->size_each / PAGE);
            register_set(&inner, MODE, ON);
        } else {
            register_fetch(&inner, WRITTEN, &trace->written[engine]);
        }
        commands_confine(commands, engine / trace->engines_per_xcc, &inner);
    }
    register_set(commands, INDEX_REGISTER, EVERYWHERE);
}

void aqlprofile_att_delete_packets(struct trace *trace)
{
    holder_release(&trace->holder);
    free(trace);
}

hsa_status_t aqlprofile_att_create_packets(struct trace **handle, packet_t start_stop[2],
                                           struct profile profile, allocate_t *allocate, release_t *release,
                                           copy_t *copy, void *data)
{
    uint32_t values[256] = {0}, engines = 0, xccs = 1;
    for (uint32_t i = 0; i < profile.parameter_count; i++)
        values[profile.parameters[i].parameter_name] = profile.parameters[i].value;
    hsa_agent_get_info(profile.agent, (hsa_agent_info_t)HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES, &engines);
    hsa_agent_get_info(profile.agent, (hsa_agent_info_t)HSA_AMD_AGENT_INFO_NUM_XCC, &xccs);
    const uint32_t mask = values[PARAMETER(SE_MASK)] & ((UINT64_C(1) << engines) - 1),
                   size = values[PARAMETER(ATT_BUFFER_SIZE)];
    const int64_t count = MAX(__builtin_popcount(mask), 1),
                  size_each = (size - (64 - count) * PAGE) / count / PAGE * PAGE;
    if (size_each < 128 << 10)
        return HSA_STATUS_ERROR;

    struct trace *trace = *handle = malloc(sizeof *trace);
    *trace = (struct trace){
        {allocate, release, copy, data},   mask,           values[PARAMETER(COMPUTE_UNIT_TARGET)],
        values[PARAMETER(SIMD_SELECTION)], engines / xccs, size_each};
    trace->buffer = holder_allocate(&trace->holder, size, FOR_GPU | NOT_COHERENT);
    trace->written = holder_allocate(&trace->holder, 4 * MOST_ENGINES, FOR_GPU | FOR_HOST);
    assert(trace->buffer && (uintptr_t)trace->buffer % PAGE == 0);
    for (int i = 0; i < 2; i++) {
        command_list commands = {0};
        control_build(trace, &commands, i == 0);
        packet_build(&start_stop[i], &commands, &trace->holder);
    }
    return HSA_STATUS_SUCCESS;
}

hsa_status_t aqlprofile_att_codeobj_marker(packet_t *packet, struct trace **handle, struct code_object code,
                                           allocate_t *allocate, release_t *release, void *data)
{
    enum { CODE_OBJECT_NOTE = 4 };
    const uint32_t fields[] = {code.id << 2 | (code.flags & 3), code.size, code.address, code.address >> 32,
                               code.size >> 32};
    *handle = malloc(sizeof **handle);
    **handle = (struct trace){{allocate, release, .data = data}};
    command_list commands = {0};
    register_set(&commands, INDEX_REGISTER, EVERYWHERE);
    for (uint32_t field = COUNT_OF(fields); field--;) { /* the first commits the rest */
        register_set(&commands, NOTE, CODE_OBJECT_NOTE | field << 8);
        register_set(&commands, NOTE, fields[field]);
    }
    packet_build(packet, &commands, &(*handle)->holder);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t aqlprofile_att_iterate_data(const struct trace *trace,
                                         hsa_status_t (*visit)(uint32_t, void *, uint64_t, void *),
                                         void *data)
{
    hsa_status_t status = HSA_STATUS_SUCCESS;
    for_each_bit(engine, trace->engine_mask) {
        uint64_t size = (uint64_t)trace->written[engine] * UNIT;
        if (size >= trace->size_each) {
            size = trace->size_each;
            status = HSA_STATUS_ERROR_OUT_OF_RESOURCES;
        }
        uint64_t *bytes = malloc(8 + size);
        bytes[0] = 0x11 | 4 << 13 | trace->simds << 16 | trace->unit << 20 | engine << 26;
        trace->holder.copy(bytes + 1, engine_buffer(trace, engine), size, trace->holder.data);
        visit(engine, bytes, 8 + size, data);
        free(bytes);
    }
    return status;
}
