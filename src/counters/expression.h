/* A derived counter's expression, as steps in postfix order. docs/counters.md has the grammar. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "counters/shape.h"

struct counter;

/* Asks the hardware to add up a level each cycle (HIGH_RES) or each fourth cycle (LOW_RES). */
enum accumulate { ACCUMULATE_NONE, ACCUMULATE_LOW_RES, ACCUMULATE_HIGH_RES, ACCUMULATE_END };

extern const char *const accumulate_names[ACCUMULATE_END];

enum step_kind {
    STEP_NUMBER,
    STEP_COUNTER,
    /* With one operand: */
    STEP_NEGATE,
    STEP_SELECT,
    STEP_SUM,
    STEP_MEAN,
    STEP_MIN,
    STEP_MAX,
    /* With two: */
    STEP_ADD,
    STEP_SUBTRACT,
    STEP_MULTIPLY,
    STEP_DIVIDE
};

struct step {
    enum step_kind kind;
    uint32_t column;            /* in the text, from 1 */
    double number;              /* NUMBER */
    char *name;                 /* COUNTER */
    struct counter *counter;    /* COUNTER, once the catalogue has looked the name up */
    enum accumulate accumulate; /* COUNTER */
    unsigned reduced;           /* SUM to MAX: a bit for each dimension that goes */
    enum dimension dimension;   /* SELECT */
    ARRAY(bool) selected;       /* SELECT: by position, up to the last that is chosen */
};

typedef ARRAY(struct step) step_list;

/* On failure the list is left empty, and the error begins with the column. */
int expression_parse(const char *text, step_list *steps, struct error *error);
void expression_free(step_list *steps);

static inline unsigned step_operand_count(enum step_kind kind)
{
    return kind >= STEP_ADD ? 2 : kind >= STEP_NEGATE;
}

/* The shape of a step's result, from those of its one or two operands; or why they do not suit it. */
int step_shape(const struct step *step, const struct shape *operands, struct shape *result,
               struct error *error);
