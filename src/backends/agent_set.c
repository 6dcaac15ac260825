#include "backends/agent_set.h"

#include "base/macros.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Far from any index, so that a tool that mistakes one for the other is told so. */
enum { FIRST_AGENT_ID = 4096 };

/* Copies `size` bytes to `*cursor`, moves it on, and points at the copy. */
static const void *take(char **cursor, const void *bytes, size_t size)
{
    if (!size)
        return NULL;
    *cursor += size;
    return memcpy(*cursor - size, bytes, size);
}

/* One allocation holds the agent and all that it points to. */
static struct agent *agent_copy(const struct agent *description)
{
    struct agent agent = *description;
    rocprofiler_agent_v0_t *info = &agent.info;
    const char **names[] = {&info->name, &info->vendor_name, &info->product_name, &info->model_name};
    const size_t banks_size = info->mem_banks_count * sizeof *info->mem_banks;
    const size_t caches_size = info->caches_count * sizeof *info->caches;
    const size_t links_size = info->io_links_count * sizeof *info->io_links;
    size_t size = sizeof agent + banks_size + caches_size + links_size;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *names[i] = *names[i] ? *names[i] : "";
        size += strlen(*names[i]) + 1;
    }

    struct agent *copy = malloc(size);
    if (!copy)
        return NULL;
    char *cursor = (char *)(copy + 1);
    info->mem_banks = take(&cursor, info->mem_banks, banks_size);
    info->caches = take(&cursor, info->caches, caches_size);
    info->io_links = take(&cursor, info->io_links, links_size);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        *names[i] = take(&cursor, *names[i], strlen(*names[i]) + 1);
    info->size = sizeof *info;
    *copy = agent;
    return copy;
}

/* Gives the agent the ids that go with position `index`. */
static void agent_number(struct agent *agent, const struct agent_set *set, size_t index)
{
    uint32_t next_node = 0;
    int32_t of_its_type = 0;
    for (size_t i = 0; i < index; i++) {
        const rocprofiler_agent_v0_t *earlier = &agent_set_at(set, i)->info;
        next_node = MAX(next_node, earlier->node_id + 1);
        of_its_type += earlier->type == agent->info.type;
    }
    agent->info.id.handle = FIRST_AGENT_ID + index;
    agent->info.logical_node_id = (int32_t)index;
    agent->info.logical_node_type_id = of_its_type;
    if (agent->source != AGENT_FROM_KFD)
        agent->info.node_id = next_node;
}

/* Neither mark is enough alone: MIG instances share a PCI address, AMD's partitions share a UUID, and
 * AMD's runtimes each spell that UUID differently. Zeros stand for a mark that is not known. */
static int likeness(const rocprofiler_agent_v0_t *known, const rocprofiler_agent_v0_t *other)
{
    static const rocprofiler_uuid_t none;
    const bool same_uuid =
        memcmp(&other->uuid, &none, sizeof none) != 0 && memcmp(&known->uuid, &other->uuid, sizeof none) == 0;
    const bool same_address = (other->domain || other->location_id) && known->domain == other->domain &&
                              known->location_id == other->location_id;
    return 2 * same_uuid + same_address;
}

static struct agent *find_same_device(const struct agent_set *set, size_t count,
                                      const rocprofiler_agent_v0_t *description)
{
    struct agent *best = NULL;
    int best_likeness = 0;
    for (size_t i = 0; i < count; i++) {
        struct agent *agent = agent_set_at(set, i);
        const int score = likeness(&agent->info, description);
        if (score > best_likeness) {
            best = agent;
            best_likeness = score;
        }
    }
    return best;
}

struct agent *agent_set_add(struct agent_set *set, const struct agent *description)
{
    struct agent *copy = agent_copy(description), *same = NULL;
    /* A thread that loses the race for a slot looks again, as the winner may have added this device. */
    for (size_t count = 0;;) {
        while (agent_set_at(set, count))
            count++;
        if (description->source == AGENT_FROM_RUNTIME)
            same = find_same_device(set, count, &description->info);
        if (same || !copy || count == MAX_AGENTS)
            break;
        agent_number(copy, set, count);
        struct agent *empty = NULL;
        if (atomic_compare_exchange_strong(&set->agents[count], &empty, copy))
            return copy;
    }
    free(copy);
    return same;
}

struct agent *agent_set_host(const struct agent_set *set)
{
    struct agent *agent;
    for (size_t i = 0; (agent = agent_set_at(set, i)); i++)
        if (agent->info.cpu_cores_count)
            break;
    return agent;
}

void agent_set_renumber(struct agent_set *set)
{
    struct agent *agent;
    for (size_t i = 0; (agent = agent_set_at(set, i)); i++)
        agent_number(agent, set, i);
}

void agent_set_clear(struct agent_set *set)
{
    for (size_t i = 0; i < MAX_AGENTS; i++)
        free(atomic_exchange(&set->agents[i], NULL));
}
