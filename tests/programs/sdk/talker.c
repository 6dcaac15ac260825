/* A tool that prints what happens to it. Tests copy its library, whose file name is then its name and says
 * how it behaves: "declines", "quits" at the first mark, or "marks" while it is being configured. */
#include <rocprofiler-sdk-roctx/roctx.h>
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>
#include <wavetap/sdk.h>

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define say(format, ...) (printf("%s: " format "\n", name, ##__VA_ARGS__), fflush(stdout))

static const char *name;
static rocprofiler_client_id_t *client;
static rocprofiler_client_finalize_t quit;

static void on_event(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *user_data,
                     void *data)
{
    const char *operation;
    if (record.phase != ROCPROFILER_CALLBACK_PHASE_EXIT ||
        rocprofiler_query_callback_tracing_kind_operation_name(record.kind, record.operation, &operation,
                                                               NULL))
        return;
    say("%s", operation);
    if (!strcmp(name, "quits"))
        quit(*client);
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *data)
{
    static const rocprofiler_callback_tracing_kind_t kinds[] = {
        ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API, ROCPROFILER_CALLBACK_TRACING_MARKER_CONTROL_API,
        ROCPROFILER_CALLBACK_TRACING_MARKER_NAME_API, WAVETAP_CALLBACK_KIND(OPENCL_API)};
    rocprofiler_context_id_t context = {0};
    rocprofiler_status_t status = rocprofiler_create_context(&context);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds && !status; i++)
        status = rocprofiler_configure_callback_tracing_service(context, kinds[i], NULL, 0, on_event, NULL);
    quit = finalize_early;
    say("%s",
        status || rocprofiler_start_context(context) ? rocprofiler_get_status_name(status) : "initialize");
    return 0;
}

static void finalize(void *data)
{
    say("finalize");
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *runtime_version,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t *client_id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize};
    Dl_info self;
    dladdr(&result, &self);
    name = basename(self.dli_fname);
    client = client_id;
    say("configure %u %s %u", version, runtime_version, priority);
    if (!strcmp(name, "marks"))
        roctxMark("too early to be heard");
    return strcmp(name, "declines") ? &result : NULL;
}
