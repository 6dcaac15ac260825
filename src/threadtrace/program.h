/* The code that the waves ran: code objects, their routines and each routine's lines of assembly.
 * A routine is disassembled when a wave first enters it, and its lines then stay as they are. */
#pragma once

#include "threadtrace/decoder.h"

#include <pthread.h>

/* The hardware's counters of unfinished work, by gfx12's names. Older GPUs share them: gfx9's lgkmcnt is
 * ATT_COUNT_SCALAR and gfx11's is ATT_COUNT_LDS. */
enum att_wait_counter {
    ATT_COUNT_BVH,
    ATT_COUNT_EXPORT,
    ATT_COUNT_SAMPLE,
    ATT_COUNT_SCALAR,
    ATT_COUNT_STORE,
    ATT_COUNT_LOAD,
    ATT_COUNT_LDS,
    ATT_WAIT_COUNTERS
};

enum att_flow {
    ATT_FLOWS_ON,
    ATT_BRANCHES,
    ATT_JUMPS,   /* to an address that the trace gives */
    ATT_CALLS,   /* likewise, but the target is also in the instruction */
    ATT_BARRIER, /* may leave two tokens on gfx9 */
    ATT_SILENT,  /* leaves no token */
    ATT_OPTIONAL /* may leave none */
};

struct att_line {
    struct att_routine *routine;
    uint64_t address;
    char *text;
    char *source; /* "file:line", then " -> file:line" for each call that it was inlined into; or NULL */

    const struct att_line *target; /* of a branch, if that is in the same routine */
    uint64_t target_address;
    uint16_t categories; /* a bit for each that its token may have */
    uint8_t flow;
    uint8_t counters_raised, counters_awaited; /* a bit for each */
    bool finishes_out_of_order;
    uint8_t wait_limits[ATT_WAIT_COUNTERS]; /* how much may stay unfinished */
};

struct att_routine {
    uint64_t code_object, address, size;
    char *name;                   /* NULL for code under no symbol */
    ARRAY(struct att_line) lines; /* by address */
    bool prepared;
    uint32_t first_row; /* for whoever numbers the lines; 0 until then */
};

struct att_code_object {
    uint64_t id;
    uint64_t load_address, load_size;     /* if known; needed where the trace does not announce it */
    uint64_t image_span;                  /* how much memory it takes once loaded */
    ARRAY(struct att_routine *) routines; /* by address */

    /* Each may be NULL. The first adds as many of a routine's lines as it can, and the second their sources.
     */
    void (*disassemble)(struct att_code_object *object, struct att_routine *routine);
    void (*find_sources)(struct att_code_object *object, struct att_routine *routine);
    void (*close)(struct att_code_object *object);
    void *state;
};

struct att_program {
    pthread_mutex_t lock;                    /* guards the preparing of routines */
    ARRAY(struct att_code_object *) objects; /* changes only while nothing is being decoded */
};

#define ATT_PROGRAM_INITIALIZER           \
    {                                     \
        .lock = PTHREAD_MUTEX_INITIALIZER \
    }

/* Both give NULL if memory ran out. Routines and lines are added in order of address. `name` may be NULL. */
struct att_routine *att_code_object_add_routine(struct att_code_object *object, const char *name,
                                                uint64_t address, uint64_t size);
struct att_line *att_routine_add_line(struct att_routine *routine, uint64_t address, const char *text);
void att_code_object_free(struct att_code_object *object);

/* Takes the object, in place of any with its id. False if memory ran out; the object is then freed. */
bool att_program_add(struct att_program *program, struct att_code_object *object);

/* False if there was none. */
bool att_program_remove(struct att_program *program, uint64_t id);
void att_program_free(struct att_program *program);

/* Each gives NULL if there is none. */
struct att_routine *att_program_routine(const struct att_program *program, struct att_address address);
const struct att_line *att_program_line(struct att_program *program, struct att_address address,
                                        int generation);

/* How many of the routine's lines lie below the address. */
size_t att_routine_rank(const struct att_routine *routine, uint64_t address);

/* Turns an address in memory into one in a code object, if one is known to be loaded there. */
struct att_address att_program_locate(const struct att_program *program, struct att_address address);

/* Works out the rest of a line from its text and address. */
void att_line_classify(struct att_line *line, int generation);
