#include "tool.h"

#include <rocprofiler-sdk/experimental/counters.h>

#include <unistd.h>

static rocprofiler_status_t check_each(rocprofiler_agent_id_t agent, rocprofiler_counter_id_t *ids,
                                       size_t count, void *listed)
{
    for (size_t i = 0; i < count; i++) {
        rocprofiler_counter_info_v1_t info;
        size_t instances, position;
        ok(rocprofiler_query_counter_info(ids[i], ROCPROFILER_COUNTER_INFO_VERSION_1, &info));
        ok(rocprofiler_query_counter_instance_count(agent, ids[i], &instances));
        require(info.id.handle == counter_named(info.name).handle && info.dimensions_count == 1);
        require(info.dimensions[0]->instance_size == instances &&
                info.dimensions_instances_count == instances);
        require(info.is_derived ||
                instances == (info.is_constant ? 1 : (size_t)sysconf(_SC_NPROCESSORS_ONLN)));
        for (size_t j = 0; j < instances; j++) {
            ok(rocprofiler_query_record_dimension_position(info.dimensions_instances[j]->instance_id,
                                                           info.dimensions[0]->id, &position));
            require(position == j && info.dimensions_instances[j]->dimensions[0]->index == j);
        }
    }
    *(size_t *)listed = count;
    return ROCPROFILER_STATUS_SUCCESS;
}

void check_catalogue(void)
{
    size_t before, after;
    rocprofiler_counter_id_t id, nothing = {UINT16_MAX};
    rocprofiler_counter_info_v0_t info;
    ok(rocprofiler_iterate_agent_supported_counters(cpu, check_each, &before));
    ok(rocprofiler_create_counter("busy_ms and more", 7, "task_clock / 1e6 and more", 16, "Time", 4, cpu,
                                  &id));
    ok(rocprofiler_query_counter_info(id, ROCPROFILER_COUNTER_INFO_VERSION_0, &info));
    require(info.is_derived && !strcmp(info.name, "busy_ms") && !strcmp(info.expression, "task_clock / 1e6"));
    ok(rocprofiler_iterate_agent_supported_counters(cpu, check_each, &after));
    require(before > 8 && after == before + 1);

    refuses(derive("busy_ms", "1", &id), INVALID_ARGUMENT);
    refuses(derive("wrong", "2 * task_clok", &id), AST_GENERATION_FAILED);
    require(strstr(wavetap_counter_error(), "column 5") &&
            strstr(wavetap_counter_error(), "mean task_clock"));
    refuses(derive("itself", "itself + 1", &id), AST_GENERATION_FAILED);
    refuses(rocprofiler_query_counter_info(nothing, ROCPROFILER_COUNTER_INFO_VERSION_0, &info),
            COUNTER_NOT_FOUND);
    refuses(rocprofiler_iterate_agent_supported_counters((rocprofiler_agent_id_t){1}, check_each, &after),
            AGENT_NOT_FOUND);

    rocprofiler_counter_config_id_t config = {0};
    refuses(rocprofiler_create_counter_config(cpu, &nothing, 1, &config), COUNTER_NOT_FOUND);
    config = config_of((const char *[]){"busy_ms", "task_clock", NULL});
    require(!strstr(wavetap_counter_error(), "memory"));
    ok(rocprofiler_destroy_counter_config(config));
    refuses(rocprofiler_destroy_counter_config(config), PROFILE_NOT_FOUND);
}

void check_definitions(void)
{
    static const char yaml[] =
        "- name: faults\n"
        "  definitions: [{architectures: [cpu], expression: minor_faults + major_faults}]\n";
    require(rocprofiler_load_counter_definition("[[", 2, ROCPROFILER_COUNTER_FLAG_APPEND_DEFINITION) ==
            ROCPROFILER_STATUS_ERROR);
    ok(rocprofiler_load_counter_definition(yaml, sizeof yaml, ROCPROFILER_COUNTER_FLAG_APPEND_DEFINITION));
    counter_named("faults");
    require(rocprofiler_load_counter_definition(yaml, sizeof yaml, ROCPROFILER_COUNTER_FLAG_NONE) ==
            ROCPROFILER_STATUS_ERROR);
}
