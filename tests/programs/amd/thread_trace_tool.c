/* Traces the whole first GPU from start to end, into TRACE_FOLDER. */
#include "test_tool.h"

#include <rocprofiler-sdk/experimental/thread_trace.h>

#include <limits.h>

#define PARAMETER(name, value)                     \
    {                                              \
        ROCPROFILER_THREAD_TRACE_PARAMETER_##name, \
        {                                          \
            value                                  \
        }                                          \
    }

static void on_trace(rocprofiler_agent_id_t agent, int64_t engine, void *bytes, size_t size,
                     rocprofiler_user_data_t folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/1_1_shader_engine_%" PRId64 "_1.att", (const char *)folder.ptr, engine);
    FILE *file = fopen(path, "wx");
    assert(file && fwrite(bytes, size, 1, file) == 1);
    fclose(file);
}

static rocprofiler_status_t configure(rocprofiler_context_id_t context,
                                      rocprofiler_thread_trace_parameter_t parameter)
{
    rocprofiler_thread_trace_parameter_t parameters[] = {PARAMETER(BUFFER_SIZE, 1 << 20), parameter};
    return rocprofiler_configure_device_thread_trace_service(
        context, gpus_list().all[0]->id, parameters, 2, on_trace,
        (rocprofiler_user_data_t){.ptr = getenv("TRACE_FOLDER")});
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *unused)
{
    rocprofiler_context_id_t context = {0};
    CHECK(rocprofiler_create_context(&context));
    const rocprofiler_thread_trace_parameter_t invalid[] = {
        PARAMETER(TARGET_CU, 16),         PARAMETER(SHADER_ENGINE_MASK, 0),
        PARAMETER(BUFFER_SIZE, 4096),     PARAMETER(SIMD_SELECT, 16),
        PARAMETER(PERFCOUNTERS_CTRL, 33), PARAMETER(PERFCOUNTER, 60000),
        PARAMETER(SERIALIZE_ALL, 1),      PARAMETER(LAST, 0)};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert(configure(context, invalid[i]) == ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT);
    const rocprofiler_thread_trace_parameter_t two_engines = PARAMETER(SHADER_ENGINE_MASK, 0x21);
    CHECK(configure(context, two_engines));
    assert(configure(context, two_engines) == ROCPROFILER_STATUS_ERROR_SERVICE_ALREADY_CONFIGURED);
    CHECK(rocprofiler_start_context(context));
    return 0;
}

TOOL(initialize, NULL)
