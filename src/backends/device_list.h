/* The lists that hide and reorder GPUs, such as CUDA_VISIBLE_DEVICES="2,GPU-8932f937". */
#pragma once

#include "backends/agent_set.h"

/* GPUs as one runtime numbers them: the position is the ordinal. */
struct device_list {
    struct agent *agents[MAX_AGENTS];
    size_t count;
};

/* What naming a device twice does; each runtime has its own idea. */
enum on_repeat { REPEAT_IS_SKIPPED, REPEAT_ENDS_LIST, REPEAT_HIDES_ALL };

/* The GPUs that `source` found, in the set's order. */
void device_list_gather(struct device_list *list, const struct agent_set *set, enum agent_source source);

/* Keeps the devices that `text` names, in its order. An entry is an index, or the start of exactly one
 * device's alias; the first that is neither ends the list. NULL keeps every device that has an index. */
void device_list_select(struct device_list *list, const char *text, enum on_repeat on_repeat);

/* The agent's ordinal, or -1. */
int device_list_find(const struct device_list *list, const rocprofiler_agent_v0_t *agent);
