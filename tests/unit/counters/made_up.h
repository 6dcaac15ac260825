/* A catalogue of made-up hardware. A counter's block names its shape; blocks have four registers each. */
#pragma once

#include "counters/plan.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>

enum { XCCS = 2, ENGINES = 3, INSTANCES = 70, REGISTERS = 4, COUNTERS_PER_BLOCK = 12 };

/* ONE is a single number; X, XS and XSI add a dimension each. */
static const char *const block_names[] = {"ONE", "X", "XS", "XSI"};

static int made_up_lay_out(const rocprofiler_agent_v0_t *agent, const struct counter *counter,
                           struct counter_layout *layout, struct error *error)
{
    layout->shape.extents[DIMENSION_XCC] = strchr(counter->block, 'X') ? XCCS : 0;
    layout->shape.extents[DIMENSION_SHADER_ENGINE] = strchr(counter->block, 'S') ? ENGINES : 0;
    layout->shape.extents[DIMENSION_INSTANCE] = strchr(counter->block, 'I') ? INSTANCES : 0;
    layout->pool = strcmp(counter->block, "ONE") ? strlen(counter->block) : 0;
    layout->registers = REGISTERS;
    layout->can_accumulate = !strcmp(counter->block, "XS");
    return 0;
}

/* Has ONE0 to XSI11, whose events count from 0 through all the blocks. */
static struct catalogue *made_up_catalogue(void)
{
    static const struct counter_source source = {"amd", .lay_out = made_up_lay_out};
    static const rocprofiler_agent_v0_t agent = {.simd_count = 12, .num_xcc = XCCS};
    struct error error;
    struct catalogue *catalogue = catalogue_create("gfx0", &source, &agent, &error);
    for (unsigned event = 0; event < COUNT_OF(block_names) * COUNTERS_PER_BLOCK; event++) {
        char name[16];
        const char *block = block_names[event / COUNTERS_PER_BLOCK];
        snprintf(name, sizeof name, "%s%u", block, event % COUNTERS_PER_BLOCK);
        assert_int_equal(
            catalogue_add(catalogue, &(struct counter){name, "", COUNTER_HARDWARE, block, event}, &error), 0);
    }
    return catalogue;
}

static double made_up_value(uint64_t event, const struct coordinates *at)
{
    uint64_t seed = event << 48 | instance_id(0, at);
    return (double)(random_next(&seed) % 9);
}

static void made_up_read(const struct counter_pass *pass, double *raw)
{
    for (const struct counter_input *input = pass->inputs; input < pass->inputs + pass->input_count;
         input++) {
        for (size_t i = 0; i < input->instance_count; i++) {
            const struct coordinates at = shape_coordinates(&input->shape, i);
            raw[input->offset + i] = made_up_value(input->counter->event, &at);
        }
    }
}

static inline const struct counter *derive_unnamed(struct catalogue *catalogue, const char *expression,
                                                   struct error *error)
{
    static _Atomic unsigned number;
    char name[32];
    snprintf(name, sizeof name, "D%u", number++);
    const struct counter *counter;
    return catalogue_derive(catalogue, name, expression, "", &counter, error) == 0 ? counter : NULL;
}
