/* As Triton's profiler does: opens the SDK with dlopen after markers are in use, has a callback thread of its
 * own, and stops and starts its context for each session. */
#include "client.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <dlfcn.h>
#include <unistd.h>

static void *sdk;
static rocprofiler_context_id_t context;
static rocprofiler_buffer_id_t buffer;
static int kernels, pushes;

static void on_marker(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *data,
                      void *unused)
{
    pushes += record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER &&
              record.operation == ROCPROFILER_MARKER_CORE_API_ID_roctxRangePushA;
}

static void on_records(rocprofiler_context_id_t owner, rocprofiler_buffer_id_t source,
                       rocprofiler_record_header_t **headers, size_t count, void *data, uint64_t dropped)
{
    require(gettid() != getpid() && !dropped);
    kernels += (int)count;
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *unused)
{
    rocprofiler_callback_thread_t thread;
    ok(SDK(create_context)(&context));
    ok(SDK(configure_callback_tracing_service)(context, ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API, NULL, 0,
                                               on_marker, NULL));
    ok(SDK(create_buffer)(context, 1 << 16, 1 << 15, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_records, NULL,
                          &buffer));
    ok(SDK(configure_buffer_tracing_service)(context, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, NULL, 0,
                                             buffer));
    ok(SDK(create_callback_thread)(&thread));
    ok(SDK(assign_callback_thread)(buffer, thread));
    return 0;
}

static DEFINE_CONFIGURE(configure, initialize)

    static void work(const struct rig *rig, long launches)
{
    roctxRangePush("scope");
    rig_tick(rig, launches);
    roctxRangePop();
}

int main(int count, char **words)
{
    roctxMark("before the SDK is in the process");
    require(count == 2 && !dlopen(words[1], RTLD_NOW | RTLD_NOLOAD) && (sdk = dlopen(words[1], RTLD_NOW)));
    ok(SDK(force_configure)(configure));

    const struct rig rig = rig_open(0);
    for (int session = 1; session <= 3; session++) {
        work(&rig, 10);
        ok(SDK(start_context)(context));
        work(&rig, 1000L * session);
        ok(SDK(stop_context)(context));
        ok(SDK(flush_buffer)(buffer));
        printf("%d kernels in %d scopes\n", kernels, pushes);
    }
    return 0;
}
