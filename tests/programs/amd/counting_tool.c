/* Prints every instance of the counters in COUNTERS: for each kernel, or with WHOLE_DEVICE once at the end.
 */
#include "test_tool.h"

#include <wavetap/counters.h>

static rocprofiler_context_id_t context;
static rocprofiler_counter_config_id_t config;

static void values_print(const rocprofiler_counter_record_t *values, size_t count)
{
    for (const rocprofiler_counter_record_t *value = values; value < values + count; value++) {
        rocprofiler_counter_id_t id;
        rocprofiler_counter_info_v1_t info;
        CHECK(rocprofiler_query_record_counter_id(value->id, &id));
        CHECK(rocprofiler_query_counter_info(id, ROCPROFILER_COUNTER_INFO_VERSION_1, &info));
        printf("%s", info.name);
        for (size_t i = 0, position; i < info.dimensions_count; i++) {
            CHECK(rocprofiler_query_record_dimension_position(value->id, info.dimensions[i]->id, &position));
            printf(" %zu", position);
        }
        printf(" = %.0f\n", value->counter_value);
    }
}

static void on_launch(rocprofiler_dispatch_counting_service_data_t dispatch,
                      rocprofiler_counter_config_id_t *chosen, rocprofiler_user_data_t *user_data,
                      void *unused)
{
    if (dispatch.dispatch_info.dispatch_id == 1)
        *chosen = config;
}

static void on_values(rocprofiler_dispatch_counting_service_data_t dispatch,
                      rocprofiler_counter_record_t *values, size_t count, rocprofiler_user_data_t user_data,
                      void *unused)
{
    values_print(values, count);
}

static void on_start(rocprofiler_context_id_t id, rocprofiler_agent_id_t agent,
                     rocprofiler_device_counting_agent_cb_t choose, void *unused)
{
    CHECK(choose(id, config));
}

static void sample(void)
{
    static rocprofiler_counter_record_t values[1024];
    size_t count = COUNT_OF(values);
    CHECK(rocprofiler_sample_device_counting_service(context, (rocprofiler_user_data_t){0},
                                                     ROCPROFILER_COUNTER_FLAG_NONE, values, &count));
    values_print(values, count);
}

static void on_shut_down(rocprofiler_callback_tracing_record_t event, rocprofiler_user_data_t *user_data,
                         void *unused)
{
    sample(); /* once before, and once after */
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *unused)
{
    const rocprofiler_agent_id_t agent = gpus_list().all[0]->id;
    rocprofiler_counter_id_t ids[8];
    size_t count = 0;
    for (char *rest = getenv("COUNTERS"); rest; count++)
        CHECK(wavetap_find_counter(agent, strsep(&rest, ","), &ids[count]));
    CHECK(rocprofiler_create_counter_config(agent, ids, count, &config));
    CHECK(rocprofiler_create_context(&context));
    const rocprofiler_tracing_operation_t shut_down = ROCPROFILER_HSA_CORE_API_ID_hsa_shut_down;
    if (getenv("WHOLE_DEVICE")) {
        CHECK(rocprofiler_configure_device_counting_service(context, (rocprofiler_buffer_id_t){0}, agent,
                                                            on_start, NULL));
        CHECK(rocprofiler_configure_callback_tracing_service(
            context, ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API, &shut_down, 1, on_shut_down, NULL));
    } else {
        CHECK(rocprofiler_configure_callback_dispatch_counting_service(context, on_launch, NULL, on_values,
                                                                       NULL));
    }
    assert(rocprofiler_start_context(context) ==
           (getenv("ROCPROFILER_LIBRARY_CTOR") ? ROCPROFILER_STATUS_ERROR_HSA_NOT_LOADED : 0));
    return 0;
}

TOOL(initialize, NULL)
