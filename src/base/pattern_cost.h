/* glibc compiles a regular expression by recursing into its groups and writing its repeats out, in memory
 * that grows as the square of the result, and doubles with each anchor in a row. The profiled program would
 * pay. */
#pragma once

#include <stddef.h>

enum { PATTERN_MAX_NESTING = 64 };

struct pattern_part {
    size_t items, anchors; /* with repeats written out */
};

/* All zeros is that of an empty pattern. */
struct pattern_cost {
    struct {
        struct pattern_part so_far; /* its anchors are those of the latest alternative */
        size_t most_anchors;        /* of the earlier ones */
    } groups[PATTERN_MAX_NESTING + 1];
    struct pattern_part last;
    size_t depth, copies;
    size_t repeats, branches; /* as written; a branch is a group or a further alternative */
};

/* `item` points at a character, escape, bracket or bound of the pattern. Gives the limit passed, or NULL. */
const char *pattern_cost_add(struct pattern_cost *cost, const char *item);
