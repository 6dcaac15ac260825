/* A program that is its own tool. It samples itself, and prints what the service said and delivered. */
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#include <pthread.h>
#include <stdio.h>
#include <time.h>

static rocprofiler_context_id_t context;
static rocprofiler_buffer_id_t buffer;
static rocprofiler_pc_sampling_configuration_t way;
static uint64_t load_deltas[64];
static unsigned in_hot, in_paused;

#define SPINNER(name)                                                                 \
    extern const char __start_##name##_code[], __stop_##name##_code[];                \
    __attribute__((section(#name "_code"), noinline)) static void *name(void *unused) \
    {                                                                                 \
        const clock_t end = clock() + CLOCKS_PER_SEC / 10;                            \
        while (clock() < end)                                                         \
            for (volatile int i = 0; i < 1000000; i++)                                \
                continue;                                                             \
        return NULL;                                                                  \
    }
#define IS_IN(name, address) \
    ((uintptr_t)__start_##name##_code <= (address) && (address) < (uintptr_t)__stop_##name##_code)

SPINNER(hot)
SPINNER(paused)

static void on_code(rocprofiler_callback_tracing_record_t event, rocprofiler_user_data_t *user_data,
                    void *unused)
{
    const rocprofiler_callback_tracing_code_object_load_data_t *data = event.payload;
    load_deltas[data->code_object_id % 64] = (uint64_t)data->load_delta;
}

static void on_samples(rocprofiler_context_id_t context_id, rocprofiler_buffer_id_t buffer_id,
                       rocprofiler_record_header_t **headers, size_t count, void *unused, uint64_t drops)
{
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_pc_sampling_record_host_trap_v0_t *sample = headers[i]->payload;
        if (headers[i]->category != ROCPROFILER_BUFFER_CATEGORY_PC_SAMPLING ||
            headers[i]->kind != ROCPROFILER_PC_SAMPLING_RECORD_HOST_TRAP_V0_SAMPLE ||
            sample->size != sizeof *sample)
            continue;
        const uint64_t address = load_deltas[sample->pc.code_object_id % 64] + sample->pc.code_object_offset;
        in_hot += IS_IN(hot, address);
        in_paused += IS_IN(paused, address);
    }
}

static rocprofiler_status_t take_first_way(const rocprofiler_pc_sampling_configuration_t *ways, size_t count,
                                           void *unused)
{
    way = ways[0];
    return ROCPROFILER_STATUS_SUCCESS;
}

static void try(const char *what, rocprofiler_agent_id_t agent, uint64_t interval)
{
    printf("%s=%s\n", what,
           rocprofiler_get_status_name(rocprofiler_configure_pc_sampling_service(
               context, agent, way.method, way.unit, interval, buffer, 0)));
}

static rocprofiler_status_t configure_first(rocprofiler_agent_version_t version, const void **agents,
                                            size_t count, void *unused)
{
    const rocprofiler_agent_id_t cpu = ((const rocprofiler_agent_v0_t *)agents[0])->id;
    rocprofiler_query_pc_sampling_agent_configurations(cpu, take_first_way, NULL);
    try("unknown", (rocprofiler_agent_id_t){12345}, 1000);
    try("short", cpu, way.min_interval - 1);
    try("good", cpu, 1000);
    try("again", cpu, 1000);
    return ROCPROFILER_STATUS_SUCCESS;
}

static int initialize(rocprofiler_client_finalize_t finalize, void *unused)
{
    rocprofiler_create_context(&context);
    rocprofiler_create_buffer(context, 4096, 2048, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_samples, NULL,
                              &buffer);
    rocprofiler_configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, NULL, 0,
                                                   on_code, NULL);
    return rocprofiler_query_available_agents(ROCPROFILER_AGENT_INFO_VERSION_0, configure_first,
                                              sizeof(rocprofiler_agent_v0_t), NULL);
}

static rocprofiler_tool_configure_result_t *configure(uint32_t version, const char *runtime_version,
                                                      uint32_t priority, rocprofiler_client_id_t *id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize};
    return &result;
}

int main(void)
{
    pthread_t thread;
    rocprofiler_force_configure(configure);
    rocprofiler_start_context(context);
    pthread_create(&thread, NULL, hot, NULL);
    pthread_join(thread, NULL);
    rocprofiler_flush_buffer(buffer);
    rocprofiler_stop_context(context);
    paused(NULL);
    rocprofiler_start_context(context);
    hot(NULL);
    rocprofiler_flush_buffer(buffer);
    printf("hot=%u\npaused=%u\nname=%s\n", in_hot, in_paused,
           rocprofiler_get_pc_sampling_instruction_type_name(ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_LDS));
    return 0;
}
