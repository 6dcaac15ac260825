/* Polls one counter of a whole device while the program works. Each reading is the total since the start.
 *
 *     poll_device [COUNTER]
 *
 * On a GPU the program must start its runtime, as with cudaFree(0) or hipInit(0), before the context. */
#include "example.h"

#include <time.h>

enum { POLLS = 3, MOST_INSTANCES = 4096 };

static struct search found;
static rocprofiler_context_id_t context;

/* Runs each time the context starts. */
static void choose(rocprofiler_context_id_t context_id, rocprofiler_agent_id_t agent,
                   rocprofiler_device_counting_agent_cb_t set_config, void *data)
{
    rocprofiler_counter_config_id_t config = {0};
    check(rocprofiler_create_counter_config(agent, &found.counter, 1, &config));
    check(set_config(context_id, config));
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *data)
{
    const rocprofiler_buffer_id_t no_buffer = {0};
    check(rocprofiler_create_context(&context));
    check(rocprofiler_configure_device_counting_service(context, no_buffer, found.agent, choose, NULL));
    return 0;
}

static rocprofiler_tool_configure_result_t *configure(uint32_t version, const char *runtime_version,
                                                      uint32_t priority, rocprofiler_client_id_t *client_id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, NULL, NULL};
    return &result;
}

static void work_for_10_ms(void)
{
    for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 100;)
        continue;
}

int main(int argc, char **argv)
{
    found = find_counter(argc > 1 ? argv[1] : "task_clock");
    check(rocprofiler_force_configure(configure));
    check(rocprofiler_start_context(context));
    for (int poll = 0; poll < POLLS; poll++) {
        work_for_10_ms();
        static rocprofiler_counter_record_t records[MOST_INSTANCES];
        size_t count = MOST_INSTANCES;
        check(rocprofiler_sample_device_counting_service(context, (rocprofiler_user_data_t){0},
                                                         ROCPROFILER_COUNTER_FLAG_NONE, records, &count));
        double total = 0;
        for (size_t i = 0; i < count; i++)
            total += records[i].counter_value;
        printf("%s %.0f\n", found.name, total);
    }
    check(rocprofiler_stop_context(context));
    return EXIT_SUCCESS;
}
