#include "counters/shape.h"

#include <stdio.h>
#include <string.h>

enum { DIMENSION_BITS = 6 };

const char *const dimension_names[DIMENSION_END] = {
    "DIMENSION_NONE",  "DIMENSION_XCC",          "DIMENSION_AID", "DIMENSION_SHADER_ENGINE",
    "DIMENSION_AGENT", "DIMENSION_SHADER_ARRAY", "DIMENSION_WGP", "DIMENSION_INSTANCE",
};

static unsigned dimension_shift(enum dimension dimension)
{
    return DIMENSION_BITS * (dimension - DIMENSION_XCC);
}

static uint32_t dimension_capacity(enum dimension dimension)
{
    return dimension == DIMENSION_INSTANCE ? MAX_POSITIONS : 1 << DIMENSION_BITS;
}

size_t shape_count(const struct shape *shape)
{
    size_t count = 1;
    for_each_dimension(dimension)
        count *= shape_extent(shape, dimension);
    return count;
}

bool shape_fits_ids(const struct shape *shape)
{
    for_each_dimension(dimension)
        if (shape->extents[dimension] > dimension_capacity(dimension))
            return false;
    return shape_count(shape) <= MAX_INSTANCES;
}

struct shape shape_public(struct shape shape)
{
    if (!memcmp(&shape, &(struct shape){0}, sizeof shape))
        shape.extents[DIMENSION_INSTANCE] = 1;
    return shape;
}

struct shape_text shape_describe(const struct shape *shape)
{
    const struct shape shown = shape_public(*shape);
    struct shape_text result = {0};
    char *end = result.text;
    for_each_dimension(dimension)
        if (shown.extents[dimension])
            end += sprintf(end, "%s%s[%u]", end == result.text ? "" : " ",
                           dimension_names[dimension] + strlen("DIMENSION_"), shown.extents[dimension]);
    return result;
}

size_t shape_index(const struct shape *shape, const struct coordinates *coordinates)
{
    size_t index = 0;
    for_each_dimension(dimension)
        if (shape->extents[dimension] > 1)
            index = index * shape->extents[dimension] + coordinates->positions[dimension];
    return index;
}

struct coordinates shape_coordinates(const struct shape *shape, size_t index)
{
    struct coordinates coordinates = {0};
    for (unsigned dimension = DIMENSION_INSTANCE; index && dimension != DIMENSION_NONE; dimension--) {
        coordinates.positions[dimension] = index % shape_extent(shape, dimension);
        index /= shape_extent(shape, dimension);
    }
    return coordinates;
}

uint64_t instance_id(uint32_t counter_id, const struct coordinates *coordinates)
{
    uint64_t id = (uint64_t)counter_id << INSTANCE_COUNTER_SHIFT;
    for_each_dimension(dimension)
        id |= (uint64_t)coordinates->positions[dimension] << dimension_shift(dimension);
    return id;
}

uint64_t instance_position(uint64_t id, enum dimension dimension)
{
    if (dimension == DIMENSION_NONE)
        return id & ((UINT64_C(1) << INSTANCE_COUNTER_SHIFT) - 1);
    return id >> dimension_shift(dimension) & (dimension_capacity(dimension) - 1);
}
