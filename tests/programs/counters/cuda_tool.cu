// The SDK's counting on an NVIDIA GPU. Usage: cuda_counting_tool device | holds | passes | configs |
// stops_recurring
#include <rocprofiler-sdk/rocprofiler.h>
#include <wavetap/counters.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#define require(condition) \
    ((condition)           \
         ? (void)0         \
         : (fprintf(stderr, "%d: %s (%s)\n", __LINE__, #condition, wavetap_counter_error()), exit(99)))
#define ok(call) require((call) == ROCPROFILER_STATUS_SUCCESS)

__global__ void idle()
{
}

__global__ void once()
{
}

static std::string which;
static rocprofiler_agent_id_t gpu;
static rocprofiler_context_id_t context;
static rocprofiler_counter_config_id_t config, chosen;

static rocprofiler_counter_config_id_t config_of(std::vector<const char *> names)
{
    std::vector<rocprofiler_counter_id_t> ids(names.size());
    rocprofiler_counter_config_id_t made = {0};
    for (size_t i = 0; i < names.size(); i++)
        ok(wavetap_find_counter(gpu, names[i], &ids[i]));
    ok(rocprofiler_create_counter_config(gpu, ids.data(), ids.size(), &made));
    return made;
}

static void set_config(rocprofiler_context_id_t id, rocprofiler_agent_id_t,
                       rocprofiler_device_counting_agent_cb_t set, void *)
{
    ok(set(id, config));
}

static void choose(rocprofiler_dispatch_counting_service_data_t, rocprofiler_counter_config_id_t *choice,
                   rocprofiler_user_data_t *, void *)
{
    *choice = chosen;
}

// Prints the grid's warps, the number of values, and the first.
static void print(rocprofiler_dispatch_counting_service_data_t dispatch,
                  rocprofiler_counter_record_t *records, size_t count, rocprofiler_user_data_t, void *)
{
    require(dispatch.start_timestamp < dispatch.end_timestamp);
    printf("%u %zu %.0f\n", dispatch.dispatch_info.grid_size.x / 32, count, records[0].counter_value);
}

static int initialize(rocprofiler_client_finalize_t, void *)
{
    ok(wavetap_agent_from_runtime(WAVETAP_RUNTIME_CUDA, 0, &gpu));
    ok(rocprofiler_create_context(&context));
    if (which == "device" || which == "holds")
        ok(rocprofiler_configure_device_counting_service(context, {0}, gpu, set_config, nullptr));
    else
        ok(rocprofiler_configure_callback_dispatch_counting_service(context, choose, nullptr, print,
                                                                    nullptr));
    return 0;
}

static rocprofiler_tool_configure_result_t *configure(uint32_t, const char *, uint32_t,
                                                      rocprofiler_client_id_t *)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize};
    return &result;
}

static void launch(unsigned warps, rocprofiler_counter_config_id_t with)
{
    chosen = with;
    idle<<<warps, 32>>>();
}

static rocprofiler_status_t sample(double *warps)
{
    rocprofiler_counter_record_t records[2];
    size_t count = 2;
    const rocprofiler_status_t status = rocprofiler_sample_device_counting_service(
        context, {0}, ROCPROFILER_COUNTER_FLAG_NONE, records, &count);
    *warps = records[0].counter_value;
    return status;
}

static void count_device()
{
    double before, after;
    config = config_of({"waves", "dram__bytes_read.sum.per_second"});
    require(rocprofiler_start_context(context) == ROCPROFILER_STATUS_ERROR_HSA_NOT_LOADED);
    require(sample(&before) == ROCPROFILER_STATUS_ERROR_HSA_NOT_LOADED);
    launch(1, {0});
    cudaDeviceSynchronize();
    for (int round = 0; round < 3; round++) {
        ok(sample(&before));
        launch(100000, {0});
        cudaDeviceSynchronize();
        ok(sample(&after));
        printf("%.0f\n", after - before);
        if (round == 1) {
            ok(rocprofiler_stop_context(context));
            ok(rocprofiler_start_context(context));
        }
    }
}

// Until its input ends.
static int hold_counters()
{
    config = config_of({"waves"});
    cudaFree(nullptr);
    ok(rocprofiler_start_context(context));
    puts("holding");
    fflush(stdout);
    return getchar() != EOF;
}

int main(int argc, char **argv)
{
    which = argv[1];
    ok(rocprofiler_force_configure(configure));
    if (which == "device") {
        count_device();
        return 0;
    }
    if (which == "holds")
        return hold_counters();
    const auto one_pass = config_of({"waves"}), two_passes = config_of({"waves", "l2_hit_rate"});
    if (which == "passes")
        ok(wavetap_set_replay_mode(context, WAVETAP_REPLAY_PROGRAM));
    ok(rocprofiler_start_context(context));
    if (which == "passes") {
        for (int more = 1; more; ok(wavetap_has_active_pass(context, &more))) {
            ok(wavetap_begin_pass(context));
            launch(10, two_passes);
            launch(20, {0});
            launch(30, two_passes);
            ok(wavetap_end_pass(context));
        }
    } else if (which == "configs") {
        launch(10, one_pass);
        launch(20, two_passes);
        launch(20, two_passes);
        launch(30, one_pass);
        cudaDeviceReset();
        launch(40, one_pass);
    } else {
        chosen = two_passes;
        once<<<5, 32>>>();
        for (int i = 0; i < 6; i++)
            launch(10, two_passes);
    }
    return cudaDeviceSynchronize();
}
