#include "base/pattern_cost.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_COPIES = 2000, MAX_ANCHORS = 16, MAX_REPEATS = 500, MAX_BRANCHES = 2000 };

/* How many times "{2}", "{2,}" or "{2,5}" has its item written out. */
static size_t times_of_bound(const char *bound)
{
    char *end;
    const size_t least = strtoul(bound + 1, &end, 10);
    const size_t most = *end == ',' ? strtoul(end + 1, NULL, 10) : least;
    return most ? MIN(most, MAX_COPIES + 2) : MIN(least, MAX_COPIES + 1) + 1;
}

static void append(struct pattern_cost *cost, struct pattern_part part, size_t times)
{
    cost->groups[cost->depth].so_far.items += part.items * times;
    cost->groups[cost->depth].so_far.anchors += part.anchors * times;
}

static void repeat_last(struct pattern_cost *cost, size_t times)
{
    append(cost, cost->last, times - 1);
    cost->copies += cost->last.items * (times - 1);
    cost->last = (struct pattern_part){cost->last.items * times, cost->last.anchors * times};
}

static void end_alternative(struct pattern_cost *cost)
{
    size_t *most = &cost->groups[cost->depth].most_anchors,
           *latest = &cost->groups[cost->depth].so_far.anchors;
    *most = MAX(*most, *latest);
    *latest = 0;
}

static struct pattern_part end_group(struct pattern_cost *cost)
{
    end_alternative(cost);
    const size_t depth = cost->depth--;
    return (struct pattern_part){cost->groups[depth].so_far.items + 1, cost->groups[depth].most_anchors};
}

static bool is_anchor(const char *item)
{
    return *item == '^' || *item == '$' || !strncasecmp(item, "\\b", 2);
}

const char *pattern_cost_add(struct pattern_cost *cost, const char *item)
{
    if (*item == '(' && cost->depth == PATTERN_MAX_NESTING)
        return "its groups nest more than 64 deep";
    if (*item == '(') {
        memset(&cost->groups[++cost->depth], 0, sizeof *cost->groups);
    } else if (*item == '|') {
        end_alternative(cost);
    } else if (*item == '+' || *item == '{') {
        repeat_last(cost, *item == '+' ? 2 : times_of_bound(item));
    } else if (!strchr("*?}", *item)) {
        cost->last =
            *item == ')' && cost->depth ? end_group(cost) : (struct pattern_part){1, is_anchor(item)};
        append(cost, cost->last, 1);
    }
    cost->repeats += strchr("*?+{", *item) != NULL;
    cost->branches += *item == '(' || *item == '|';
    if (cost->repeats > MAX_REPEATS)
        return "it has over 500 of *, +, ? and {}";
    if (cost->branches > MAX_BRANCHES)
        return "it has over 2,000 groups and alternatives";
    if (cost->copies > MAX_COPIES)
        return "its repeats add over 2,000 items; use * in place of a large count";
    return cost->groups[cost->depth].so_far.anchors > MAX_ANCHORS ? "an alternative has over 16 anchors"
                                                                  : NULL;
}
