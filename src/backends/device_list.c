#include "backends/device_list.h"

#include "base/macros.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

void device_list_gather(struct device_list *list, const struct agent_set *set, enum agent_source source)
{
    list->count = 0;
    struct agent *agent;
    for (size_t i = 0; (agent = agent_set_at(set, i)); i++)
        if (agent->source == source && !agent->info.cpu_cores_count)
            list->agents[list->count++] = agent;
}

int device_list_find(const struct device_list *list, const rocprofiler_agent_v0_t *agent)
{
    for (size_t i = 0; i < list->count; i++)
        if (&list->agents[i]->info == agent)
            return (int)i;
    return -1;
}

static struct agent *find_by_index(const struct device_list *list, long index)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->agents[i]->has_index && index-- == 0)
            return list->agents[i];
    return NULL;
}

static struct agent *find_by_alias(const struct device_list *list, const char *start, size_t length)
{
    struct agent *found = NULL;
    for (size_t i = 0; i < list->count && length > strlen("GPU-"); i++) {
        struct agent *agent = list->agents[i];
        for (size_t j = 0; j < COUNT_OF(agent->aliases); j++) {
            if (strncasecmp(agent->aliases[j], start, length) != 0)
                continue;
            if (found && found != agent)
                return NULL;
            found = agent;
        }
    }
    return found;
}

static struct agent *find_entry(const struct device_list *list, const char *entry)
{
    entry += strspn(entry, " \t");
    char *end;
    const long index = strtol(entry, &end, 10);
    if (end == entry)
        return find_by_alias(list, entry, strcspn(entry, ", \t"));
    return index < 0 ? NULL : find_by_index(list, index);
}

static void keep_indexed(struct device_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->agents[i]->has_index)
            list->agents[kept++] = list->agents[i];
    list->count = kept;
}

void device_list_select(struct device_list *list, const char *text, enum on_repeat on_repeat)
{
    if (!text) {
        keep_indexed(list);
        return;
    }
    const struct device_list all = *list;
    list->count = 0;
    for (struct agent *agent; (agent = find_entry(&all, text));) {
        if (device_list_find(list, &agent->info) < 0) {
            list->agents[list->count++] = agent;
        } else if (on_repeat != REPEAT_IS_SKIPPED) {
            list->count = on_repeat == REPEAT_HIDES_ALL ? 0 : list->count;
            return;
        }
        text = strchrnul(text, ',');
        text += *text == ',';
    }
}
