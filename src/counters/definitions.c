/* The layouts, which a file does not always declare:
 *
 *     rocprofiler-sdk:                          NAME:
 *       counters:                                 description: ...
 *       - name: NAME                              architectures:
 *         description: ...                          gfx90a/gfx942:
 *         definitions:                                expression: ...
 *         - architectures: [gfx90a, gfx942]
 *           expression: ...
 *
 * The list on the left may also stand alone. `block` and `event` may take the place of `expression`. */
#include "counters/definitions.h"

#include "base/file.h"
#include "counters/yaml_document.h"

#include <errno.h>
#include <stdarg.h>

/* Aliases let a small file stand for an endless one. */
enum { MAX_EXPANDED_SIZE = 4 * MAX_DEFINITIONS_SIZE };

struct walker {
    struct counter_defs *definitions;
    const char *label;
    struct error *error;
    yaml_document_t *document;
    size_t expanded_size;            /* of what has been read, counting an alias as what it stands for */
    const yaml_node_t *repeated_key; /* whose value would be lost */
};

PRINTF_LIKE(3)
static int refuse(const struct walker *walker, const yaml_node_t *node, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return error_set(walker->error, "%s:%zu: %s", walker->label, node->start_mark.line + 1, text);
}

static const yaml_node_t *node_at(const struct walker *walker, int number)
{
    return &walker->document->nodes.start[number - 1];
}

static bool node_is(const yaml_node_t *node, yaml_node_type_t type)
{
    return node && node->type == type;
}

/* Empty for anything but a scalar. */
static const char *node_text(const yaml_node_t *node)
{
    return node_is(node, YAML_SCALAR_NODE) ? (const char *)node->data.scalar.value : "";
}

static const yaml_node_t *member(struct walker *walker, const yaml_node_t *node, const char *key)
{
    if (!node_is(node, YAML_MAPPING_NODE))
        return NULL;
    const yaml_node_t *found = NULL;
    for_each_pair(pair, node) {
        walker->expanded_size++;
        if (strcasecmp(node_text(node_at(walker, pair->key)), key) != 0)
            continue;
        const yaml_node_t *value = node_at(walker, pair->value);
        if (found && !walker->repeated_key && strcmp(key, "description") != 0)
            walker->repeated_key = node_at(walker, pair->key);
        found = found ?: value;
    }
    return found;
}

static int check_reading(const struct walker *walker, const yaml_node_t *node)
{
    if (walker->repeated_key)
        return refuse(walker, walker->repeated_key,
                      "'%s' is given twice; each item of a list starts with '-', and joined files need '---' "
                      "between them",
                      node_text(walker->repeated_key));
    if (walker->expanded_size > MAX_EXPANDED_SIZE)
        return refuse(walker, node, "with its aliases written out, this is larger than the limit of %d MiB",
                      MAX_EXPANDED_SIZE >> 20);
    return 0;
}

/* Replaces each string with a copy that lasts as long as the definitions, without a final line end. */
static bool keep_strings(struct walker *walker, struct definition *definition)
{
    struct counter_defs *definitions = walker->definitions;
    struct counter *draft = &definition->draft;
    const char **strings[] = {&definition->architectures, &draft->name,  &draft->description, &draft->block,
                              &draft->expression,         &draft->origin};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        size_t length = strlen(*strings[i]);
        walker->expanded_size += length;
        while (length && strchr(" \t\r\n", (*strings[i])[length - 1]))
            length--;
        const ssize_t number = intern_add(&definitions->strings, *strings[i], length);
        if (number < 0)
            return false;
        *strings[i] = intern_text(&definitions->strings, (size_t)number);
    }
    return true;
}

static bool parse_event(const char *text, uint64_t *event)
{
    char *end;
    errno = 0;
    *event = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    return strspn(text, "0123456789") && !*end && !errno;
}

static int add_definition(struct walker *walker, struct counter draft, const char *architectures,
                          const yaml_node_t *body)
{
    const char *event = node_text(member(walker, body, "event"));
    draft.block = node_text(member(walker, body, "block"));
    draft.expression = node_text(member(walker, body, "expression"));
    draft.kind = *draft.expression ? COUNTER_DERIVED : COUNTER_HARDWARE;
    walker->expanded_size += strlen(event);
    if (check_reading(walker, body) < 0)
        return -1;
    if (!*architectures)
        return refuse(walker, body, "%s needs a list of architectures", draft.name);
    if (*draft.expression ? *event : !*draft.block || !*event)
        return refuse(walker, body, "%s needs either an expression, or a block and an event", draft.name);
    if (*event && !parse_event(event, &draft.event))
        return refuse(walker, body, "the event of %s must be a whole number, not '%s'", draft.name, event);

    char origin[512];
    snprintf(origin, sizeof origin, "%s:%zu", walker->label, body->start_mark.line + 1);
    draft.origin = origin;
    struct definition definition = {architectures, draft};
    if (!keep_strings(walker, &definition) || !array_push(&walker->definitions->list))
        return error_set(walker->error, "out of memory");
    walker->definitions->list.items[walker->definitions->list.count - 1] = definition;
    return 0;
}

static int add_listed_definition(struct walker *walker, struct counter draft, const yaml_node_t *body)
{
    const yaml_node_t *names = member(walker, body, "architectures");
    if (!node_is(names, YAML_SEQUENCE_NODE))
        return add_definition(walker, draft, node_text(names), body);
    char joined[4096] = "", *end = joined;
    for_each_item(item, names) {
        const char *name = node_text(node_at(walker, *item));
        if (strlen(name) + 2 > (size_t)(joined + sizeof joined - end))
            return refuse(walker, names, "%s has too many architectures", draft.name);
        end = stpcpy(stpcpy(end, name), "/");
    }
    return add_definition(walker, draft, joined, body);
}

static int add_counter(struct walker *walker, const char *name, const yaml_node_t *node)
{
    const struct counter draft = {name, node_text(member(walker, node, "description"))};
    const yaml_node_t *listed = member(walker, node, "definitions");
    const yaml_node_t *keyed = member(walker, node, "architectures");
    if (check_reading(walker, node) < 0)
        return -1;
    if (!*name)
        return refuse(walker, node, "a counter needs a name");
    if (node_is(listed, YAML_SEQUENCE_NODE)) {
        for_each_item(item, listed)
            if (add_listed_definition(walker, draft, node_at(walker, *item)) < 0)
                return -1;
    } else if (node_is(keyed, YAML_MAPPING_NODE)) {
        for_each_pair(pair, keyed)
            if (add_definition(walker, draft, node_text(node_at(walker, pair->key)),
                               node_at(walker, pair->value)) < 0)
                return -1;
    } else {
        return refuse(walker, node, "%s needs a list under 'definitions'", name);
    }
    return 0;
}

static int add_list(struct walker *walker, const yaml_node_t *list)
{
    for_each_item(item, list) {
        const yaml_node_t *node = node_at(walker, *item);
        if (add_counter(walker, node_text(member(walker, node, "name")), node) < 0)
            return -1;
    }
    return 0;
}

static int add_map(struct walker *walker, const yaml_node_t *map)
{
    for_each_pair(pair, map) {
        const char *name = node_text(node_at(walker, pair->key));
        if (strcasecmp(name, "schema-version") != 0 &&
            add_counter(walker, name, node_at(walker, pair->value)) < 0)
            return -1;
    }
    return 0;
}

static int add_document(yaml_document_t *document, void *data)
{
    struct walker *walker = data;
    walker->document = document;
    const yaml_node_t *root = node_at(walker, 1), *section = member(walker, root, "rocprofiler-sdk");
    const yaml_node_t *version = member(walker, section ? section : root, "counters-schema-version");
    const yaml_node_t *list = member(walker, section ? section : root, "counters");
    if (check_reading(walker, root) < 0)
        return -1;
    if (version && strtol(node_text(version), NULL, 10) != 1)
        return refuse(walker, version, "counters-schema-version is '%s', and only 1 is known",
                      node_text(version));
    if (node_is(list ? list : root, YAML_SEQUENCE_NODE))
        return add_list(walker, list ? list : root);
    if (!section && !list && node_is(root, YAML_MAPPING_NODE))
        return add_map(walker, root);
    if (node_is(root, YAML_SCALAR_NODE) && !*node_text(root))
        return 0; /* an empty document */
    return refuse(walker, root, "expected a list of counters under 'rocprofiler-sdk: counters:'");
}

int counter_defs_parse(struct counter_defs *definitions, const char *text, size_t size, const char *label,
                       struct error *error)
{
    if (size > MAX_DEFINITIONS_SIZE)
        return error_set(error, "%s is larger than the limit of %d MiB", label, MAX_DEFINITIONS_SIZE >> 20);
    const size_t before = definitions->list.count;
    struct walker walker = {definitions, label, error};
    if (yaml_for_each_document(text, size, label, add_document, &walker, error) == 0)
        return 0;
    definitions->list.count = before;
    if (memmem(text, size, "<metric", strlen("<metric")))
        error_format(error, "%s is in rocprof's old XML format; use rocprofiler-sdk's counter_defs.yaml",
                     label);
    return -1;
}

int counter_defs_read(struct counter_defs *definitions, const char *path, struct error *error)
{
    size_t size;
    char *text = file_read(path, MAX_DEFINITIONS_SIZE, &size, error);
    const int status = text ? counter_defs_parse(definitions, text, size, path, error) : -1;
    free(text);
    return status;
}

int counter_defs_apply(const struct counter_defs *definitions, struct catalogue *catalogue,
                       struct error *error)
{
    array_for_each(definition, &definitions->list) {
        const struct counter *draft = &definition->draft;
        if (!catalogue_matches(catalogue, definition->architectures))
            intern_add(&catalogue->foreign_names, draft->name, strlen(draft->name));
        else if (catalogue_add(catalogue, draft, error) < 0)
            return -1;
    }
    return 0;
}

void counter_defs_free(struct counter_defs *definitions)
{
    array_free(&definitions->list);
    intern_free(&definitions->strings);
}
