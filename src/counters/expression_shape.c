/* What each step does to the shapes of its operands. */
#include "counters/expression.h"

#include <sys/param.h>

/* Whether each instance of `whole` has exactly one counterpart in `part`. */
static bool shape_covers(const struct shape *whole, const struct shape *part)
{
    for_each_dimension(dimension)
        if (part->extents[dimension] > 1 && part->extents[dimension] != whole->extents[dimension])
            return false;
    return true;
}

static int pair_shapes(const struct step *step, const struct shape *left, const struct shape *right,
                       struct shape *result, struct error *error)
{
    if (!shape_covers(left, right) && !shape_covers(right, left))
        return error_set(error, "column %u: cannot pair %s with %s; reduce one of them first", step->column,
                         shape_describe(left).text, shape_describe(right).text);
    for_each_dimension(dimension)
        result->extents[dimension] = MAX(left->extents[dimension], right->extents[dimension]);
    return 0;
}

static int select_shape(const struct step *step, struct shape *shape, struct error *error)
{
    const uint32_t extent = shape_extent(shape, step->dimension);
    if (step->selected.count > extent)
        return error_set(error, "column %u: %s ends at position %u, and has no %zu", step->column,
                         dimension_names[step->dimension], extent - 1, step->selected.count - 1);
    uint32_t kept = 0;
    array_for_each(selected, &step->selected)
        kept += *selected;
    shape->extents[step->dimension] = kept > 1 ? kept : 0;
    return 0;
}

int step_shape(const struct step *step, const struct shape *operands, struct shape *result,
               struct error *error)
{
    *result = operands[0];
    if (step_operand_count(step->kind) == 2)
        return pair_shapes(step, &operands[0], &operands[1], result, error);
    if (step->kind == STEP_SELECT)
        return select_shape(step, result, error);
    for_each_dimension(dimension)
        if (step->reduced >> dimension & 1)
            result->extents[dimension] = 0;
    return 0;
}
