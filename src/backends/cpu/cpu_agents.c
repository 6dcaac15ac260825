#include "backends/cpu/cpu_agents.h"

#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Only the first processor's entry is read: on a large machine the whole file takes milliseconds. */
static void read_cpuinfo(struct cpu_model *model)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    char *line = NULL, value[sizeof model->name];
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 1) {
        if (sscanf(line, "model name : %127[^\n]", value) == 1)
            memcpy(model->name, value, sizeof value);
        else if (sscanf(line, "cpu family : %127s", value) == 1)
            model->family = (uint32_t)strtoul(value, NULL, 10);
    }
    free(line);
    fclose(file);
}

void cpu_model_read(struct cpu_model *model)
{
    *model = (struct cpu_model){0};
    struct utsname system;
    if (uname(&system) == 0) /* Arm's cpuinfo names no model */
        snprintf(model->name, sizeof model->name, "%s", system.machine);
    read_cpuinfo(model);

    struct error ignored;
    char *kilohertz = file_read("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", 64, NULL, &ignored);
    if (kilohertz)
        model->max_mhz = (uint32_t)(strtoul(kilohertz, NULL, 10) / 1000);
    free(kilohertz);
}

void cpu_agent_describe(rocprofiler_agent_v0_t *agent, const struct cpu_model *model)
{
    agent->type = ROCPROFILER_AGENT_TYPE_CPU;
    agent->name = agent->product_name = model->name;
    agent->vendor_name = "CPU";
    agent->family_id = model->family;
    agent->cu_count = agent->cpu_cores_count;
    agent->num_xcc = 1;
    agent->runtime_visibility = agent_visibility(true, true);
}

static uint64_t system_value(int name)
{
    const long value = sysconf(name);
    return value > 0 ? (uint64_t)value : 0;
}

void cpu_agents_discover(struct agent_set *set)
{
    struct cpu_model model;
    cpu_model_read(&model);
    const rocprofiler_agent_mem_bank_t memory = {
        .heap_type = HSA_HEAPTYPE_SYSTEM,
        .size_in_bytes = system_value(_SC_PHYS_PAGES) * system_value(_SC_PAGESIZE),
    };
    const uint64_t processors = system_value(_SC_NPROCESSORS_ONLN);
    struct agent agent = {
        .source = AGENT_FROM_SYSTEM,
        .info = {.cpu_cores_count = (uint32_t)MAX(processors, 1),
                 .max_engine_clk_ccompute = model.max_mhz,
                 .mem_banks = &memory,
                 .mem_banks_count = 1},
    };
    cpu_agent_describe(&agent.info, &model);
    agent_set_add(set, &agent);
}

void cpu_agent_pose_as_gpu(rocprofiler_agent_v0_t *agent)
{
    agent->type = ROCPROFILER_AGENT_TYPE_GPU;
    agent->simd_count = agent->cu_count;
    agent->simd_per_cu = agent->wave_front_size = agent->max_waves_per_simd = agent->max_waves_per_cu = 1;
    agent->max_engine_clk_fcompute = agent->max_engine_clk_ccompute;
}
