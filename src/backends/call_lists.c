#include "backends/call_lists.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { VALUE_TEXT_SIZE = 80 };

static void struct_show(const uint64_t *words, size_t size, char text[VALUE_TEXT_SIZE])
{
    if (size == sizeof *words)
        snprintf(text, VALUE_TEXT_SIZE, "{handle=%" PRIu64 "}", words[0]);
    else if (size == sizeof(hipExtent))
        snprintf(text, VALUE_TEXT_SIZE, "{width=%" PRIu64 ", height=%" PRIu64 ", depth=%" PRIu64 "}",
                 words[0], words[1], words[2]);
    else
        snprintf(text, VALUE_TEXT_SIZE, "{%zu bytes}", size);
}

static const char *value_show(const struct parameter *parameter, const void *value,
                              char text[VALUE_TEXT_SIZE])
{
    uint64_t bits = 0;
    memcpy(&bits, value, parameter->size < sizeof bits ? parameter->size : sizeof bits);
    const rocprofiler_dim3_t *size = value;
    switch (parameter->shown_as) {
    case AS_SIGNED:
        snprintf(text, VALUE_TEXT_SIZE, "%" PRId64, parameter->size == 4 ? (int32_t)bits : (int64_t)bits);
        break;
    case AS_UNSIGNED:
        snprintf(text, VALUE_TEXT_SIZE, "%" PRIu64, bits);
        break;
    case AS_FLOAT:
        snprintf(text, VALUE_TEXT_SIZE, "%g", *(const float *)value);
        break;
    case AS_DIMENSIONS:
        snprintf(text, VALUE_TEXT_SIZE, "{x=%u, y=%u, z=%u}", size->x, size->y, size->z);
        break;
    case AS_STRUCT:
        struct_show(value, parameter->size, text);
        break;
    default:
        if (parameter->shown_as == AS_TEXT && bits)
            return (const char *)bits;
        snprintf(text, VALUE_TEXT_SIZE, "0x%" PRIx64, bits);
    }
    return text;
}

static int32_t indirections_of(const char *type)
{
    int32_t count = 0;
    for (; *type && *type != ')'; type++)
        count += *type == '*';
    return count;
}

void parameters_visit(const struct parameter *parameters, const void *arguments, argument_visitor *visit,
                      void *data)
{
    for (uint32_t number = 0; parameters[number].name; number++) {
        const struct parameter *parameter = &parameters[number];
        const void *value = (const char *)arguments + parameter->offset;
        char text[VALUE_TEXT_SIZE];
        const struct argument argument = {.number = number,
                                          .type = parameter->type,
                                          .name = parameter->name,
                                          .value_text = value_show(parameter, value, text),
                                          .address = value,
                                          .indirections = indirections_of(parameter->type)};
        if (visit(&argument, data))
            return;
    }
}
