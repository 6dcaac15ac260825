#include "tool.h"

#include "base/macros.h"

rocprofiler_agent_id_t cpu;
static void (*tool_set_up)(void);

static rocprofiler_status_t take_first(rocprofiler_agent_version_t version, const void **agents, size_t count,
                                       void *unused)
{
    cpu = ((const rocprofiler_agent_v0_t *)agents[0])->id;
    return ROCPROFILER_STATUS_SUCCESS;
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *unused)
{
    tool_set_up();
    return 0;
}

static rocprofiler_tool_configure_result_t *configure(uint32_t version, const char *runtime_version,
                                                      uint32_t priority, rocprofiler_client_id_t *client_id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize};
    return &result;
}

void tool_start(void (*set_up)(void))
{
    tool_set_up = set_up;
    ok(rocprofiler_force_configure(configure));
}

rocprofiler_counter_id_t counter_named(const char *name)
{
    rocprofiler_counter_id_t id;
    ok(wavetap_find_counter(cpu, name, &id));
    return id;
}

rocprofiler_status_t derive(const char *name, const char *expression, rocprofiler_counter_id_t *id)
{
    return rocprofiler_create_counter(name, strlen(name), expression, strlen(expression), NULL, 0, cpu, id);
}

/* One counter at a time, each added to the config before. */
rocprofiler_counter_config_id_t config_of(const char *const *names)
{
    rocprofiler_counter_config_id_t config = {0};
    for (; *names; names++) {
        rocprofiler_counter_id_t id = counter_named(*names);
        ok(rocprofiler_create_counter_config(cpu, &id, 1, &config));
    }
    return config;
}

double total_of(const rocprofiler_counter_record_t *records, size_t count, const char *name)
{
    double total = 0;
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        rocprofiler_counter_id_t id;
        ok(rocprofiler_query_record_counter_id(records[i].id, &id));
        if (id.handle == counter_named(name).handle) {
            total += records[i].counter_value;
            found = true;
        }
    }
    return found ? total : -1;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*check)(void);
    } cases[] = {{"catalogue", check_catalogue}, {"definitions", check_definitions},
                 {"device", check_device},       {"device_limit", check_device_limit},
                 {"callback", check_callback},   {"buffer", check_buffer},
                 {"rotation", check_rotation},   {"program_passes", check_program_passes}};
    ok(rocprofiler_query_available_agents(ROCPROFILER_AGENT_INFO_VERSION_0, take_first,
                                          sizeof(rocprofiler_agent_v0_t), NULL));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (argc > 1 && !strcmp(argv[1], cases[i].name)) {
            cases[i].check();
            return 0;
        }
    }
    return 2;
}
