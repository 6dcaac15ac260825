#include "threadtrace/program.h"

#include <string.h>

static void routine_free(struct att_routine *routine)
{
    array_for_each(line, &routine->lines) {
        free(line->text);
        free(line->source);
    }
    array_free(&routine->lines);
    free(routine->name);
    free(routine);
}

struct att_routine *att_code_object_add_routine(struct att_code_object *object, const char *name,
                                                uint64_t address, uint64_t size)
{
    struct att_routine *routine = malloc(sizeof *routine);
    if (!routine)
        return NULL;
    *routine = (struct att_routine){object->id, address, size, name ? strdup(name) : NULL};
    struct att_routine **place = name && !routine->name ? NULL : array_push(&object->routines);
    if (!place) {
        routine_free(routine);
        return NULL;
    }
    return *place = routine;
}

struct att_line *att_routine_add_line(struct att_routine *routine, uint64_t address, const char *text)
{
    char *copy = strdup(text);
    struct att_line *line = copy ? array_push(&routine->lines) : NULL;
    if (line)
        *line = (struct att_line){routine, address, copy};
    else
        free(copy);
    return line;
}

void att_code_object_free(struct att_code_object *object)
{
    if (object->close)
        object->close(object);
    array_for_each(routine, &object->routines)
        routine_free(*routine);
    array_free(&object->routines);
    free(object);
}

bool att_program_add(struct att_program *program, struct att_code_object *object)
{
    att_program_remove(program, object->id);
    struct att_code_object **place = array_push(&program->objects);
    if (place)
        *place = object;
    else
        att_code_object_free(object);
    return place;
}

bool att_program_remove(struct att_program *program, uint64_t id)
{
    array_for_each(object, &program->objects) {
        if ((*object)->id == id) {
            att_code_object_free(*object);
            *object = program->objects.items[--program->objects.count];
            return true;
        }
    }
    return false;
}

void att_program_free(struct att_program *program)
{
    array_for_each(object, &program->objects)
        att_code_object_free(*object);
    array_free(&program->objects);
}

static struct att_code_object *find_object(const struct att_program *program, uint64_t id)
{
    array_for_each(object, &program->objects)
        if ((*object)->id == id)
            return *object;
    return NULL;
}

struct att_address att_program_locate(const struct att_program *program, struct att_address address)
{
    if (address.code_object)
        return address;
    array_for_each(object, &program->objects)
        if (address.offset - (*object)->load_address < (*object)->load_size)
            return (struct att_address){(*object)->id, address.offset - (*object)->load_address};
    return address;
}

static int compare_with_routine(const void *key, const void *item)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct att_routine *routine = *(struct att_routine *const *)item;
    return address < routine->address ? -1 : address - routine->address >= routine->size;
}

struct att_routine *att_program_routine(const struct att_program *program, struct att_address address)
{
    const struct att_code_object *object = find_object(program, address.code_object);
    if (!object || !object->routines.count)
        return NULL;
    struct att_routine **found = bsearch(&address.offset, object->routines.items, object->routines.count,
                                         sizeof *found, compare_with_routine);
    return found ? *found : NULL;
}

size_t att_routine_rank(const struct att_routine *routine, uint64_t address)
{
    size_t low = 0, high = routine->lines.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (routine->lines.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct att_line *routine_line(const struct att_routine *routine, uint64_t address)
{
    const size_t rank = att_routine_rank(routine, address);
    const bool found = rank < routine->lines.count && routine->lines.items[rank].address == address;
    return found ? &routine->lines.items[rank] : NULL;
}

static void routine_prepare(struct att_routine *routine, struct att_code_object *object, int generation)
{
    if (object->disassemble)
        object->disassemble(object, routine);
    if (object->find_sources && routine->lines.count)
        object->find_sources(object, routine);
    array_for_each(line, &routine->lines) {
        att_line_classify(line, generation);
        if (line->flow == ATT_BRANCHES || line->flow == ATT_CALLS)
            line->target = routine_line(routine, line->target_address);
    }
    routine->prepared = true;
}

const struct att_line *att_program_line(struct att_program *program, struct att_address address,
                                        int generation)
{
    address = att_program_locate(program, address);
    struct att_routine *routine = att_program_routine(program, address);
    if (!routine)
        return NULL;
    pthread_mutex_lock(&program->lock);
    if (!routine->prepared)
        routine_prepare(routine, find_object(program, address.code_object), generation);
    pthread_mutex_unlock(&program->lock);
    return routine_line(routine, address.offset);
}
