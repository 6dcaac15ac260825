/* Makes a derived counter on the CPU, and says what it would take to collect:
 *
 *     derive_counter ['100 * task_clock / reduce(task_clock, sum)']
 */
#include "example.h"

#include <string.h>

int main(int argc, char **argv)
{
    const char *name = "mine",
               *expression = argc > 1 ? argv[1] : "100 * task_clock / reduce(task_clock, sum)";
    const rocprofiler_agent_id_t cpu = find_counter("task_clock").agent;

    rocprofiler_counter_id_t counter;
    check(rocprofiler_create_counter(name, strlen(name), expression, strlen(expression), NULL, 0, cpu,
                                     &counter));

    rocprofiler_counter_config_id_t config = {0};
    size_t instances, passes;
    check(rocprofiler_create_counter_config(cpu, &counter, 1, &config));
    check(rocprofiler_query_counter_instance_count(cpu, counter, &instances));
    check(wavetap_query_pass_count(config, &passes));
    printf("%s: instances %zu, passes %zu\n", expression, instances, passes);
    return EXIT_SUCCESS;
}
