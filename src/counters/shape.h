/* A counter has one value per instance of its hardware. Its shape says how those instances are arranged.
 * Values lie in order of their coordinates, with XCC changing slowest and INSTANCE fastest.
 *
 * An instance id is laid out as rocprofiler-sdk's, except that INSTANCE also has the bits left unused there:
 *
 *     63     48 47      36 35 30 29          24 23   18 17           12 11  6 5   0
 *     | counter | INSTANCE | WGP | SHADER_ARRAY | AGENT | SHADER_ENGINE | AID | XCC |
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum dimension {
    DIMENSION_NONE,
    DIMENSION_XCC,
    DIMENSION_AID,
    DIMENSION_SHADER_ENGINE,
    DIMENSION_AGENT,
    DIMENSION_SHADER_ARRAY,
    DIMENSION_WGP,
    DIMENSION_INSTANCE,
    DIMENSION_END
};

enum { MAX_POSITIONS = 4096, MAX_INSTANCES = 1 << 20, INSTANCE_COUNTER_SHIFT = 48 };

#define for_each_dimension(dimension) \
    for (unsigned dimension = DIMENSION_XCC; dimension < DIMENSION_END; dimension++)

/* An extent of 0 means that the dimension is absent, so all zeros is a single number. */
struct shape {
    uint32_t extents[DIMENSION_END];
};

struct coordinates {
    uint32_t positions[DIMENSION_END];
};

extern const char *const dimension_names[DIMENSION_END];

static inline uint32_t shape_extent(const struct shape *shape, enum dimension dimension)
{
    return shape->extents[dimension] ? shape->extents[dimension] : 1;
}

size_t shape_count(const struct shape *shape);

/* Whether instance ids can tell all its instances apart. */
bool shape_fits_ids(const struct shape *shape);

/* The shape as users see it, in which a single number has INSTANCE of size 1. */
struct shape shape_public(struct shape shape);

/* Lasts to the end of the statement. Such as "XCC[8] INSTANCE[16]". */
struct shape_text {
    char text[160];
};
struct shape_text shape_describe(const struct shape *shape);

/* Where the value at `coordinates` lies. Dimensions of one position, and absent ones, are ignored. */
size_t shape_index(const struct shape *shape, const struct coordinates *coordinates);
struct coordinates shape_coordinates(const struct shape *shape, size_t index);

uint64_t instance_id(uint32_t counter_id, const struct coordinates *coordinates);

/* DIMENSION_NONE gives the bits of all dimensions together. */
uint64_t instance_position(uint64_t id, enum dimension dimension);

static inline uint32_t instance_counter(uint64_t id)
{
    return (uint32_t)(id >> INSTANCE_COUNTER_SHIFT);
}
