/* Builds a runtime's wrappers, names and argument descriptions from a generated list, whose entries are
 *
 *     CALL(domain, name, role, result type, result, (parameters), (their names), (PARAMETER(...)...))
 *
 * where `result` is KEPT(member of the payload's retval) or DISCARDED. */
#pragma once

#include "backends/backend.h"

#define UNWRAP(...) __VA_ARGS__
#define OPERATION_OF(domain, name) ROCPROFILER_##domain##_ID_##name

/* The parts of a wrapper that depend on its result, for a payload called `traced`. */
#define STORE_KEPT(member) traced.retval.member =
#define STORE_DISCARDED
#define GIVE_KEPT(member) return traced.retval.member
#define GIVE_DISCARDED

enum shown_as { AS_SIGNED, AS_UNSIGNED, AS_FLOAT, AS_TEXT, AS_ADDRESS, AS_DIMENSIONS, AS_STRUCT };

struct parameter {
    const char *type, *name; /* NULL at the end of a list */
    uint8_t offset, size, shown_as;
};

#define IS_CLASS_OF(value, example) (__builtin_classify_type(value) == __builtin_classify_type(example))

/* clang-format off */
#define SHOWN_AS(value)                                                                  \
    _Generic((value), int: AS_SIGNED, long: AS_SIGNED, float: AS_FLOAT, const char *: AS_TEXT, \
             rocprofiler_dim3_t: AS_DIMENSIONS,                                          \
             default: IS_CLASS_OF(value, NULL) ? AS_ADDRESS :                            \
                      IS_CLASS_OF(value, (hsa_agent_t){0}) ? AS_STRUCT : AS_UNSIGNED)

/* These two want `arguments` to name the union of the runtime's arguments. */
#define PARAMETER(function, name, type)                                                  \
    {type, #name, offsetof(arguments, function.name), sizeof((arguments *)0)->function.name, \
     SHOWN_AS(((arguments *)0)->function.name)},
#define PARAMETERS_ENTRY(domain, name, role, type, result, parameters, names, described) \
    [OPERATION_OF(domain, name)] = (const struct parameter[]){UNWRAP described {0}},
/* clang-format on */

#define OPERATION_ENTRY(domain, name, role, ...) [OPERATION_OF(domain, name)] = {#name, WAVETAP_CALL_##role},

void parameters_visit(const struct parameter *parameters, const void *arguments, argument_visitor *visit,
                      void *data);

/* Defines DOMAIN_operations, DOMAIN_parameters and DOMAIN_visit, for payloads of type `payload`. */
#define DESCRIBE_CALLS(domain)                                                                             \
    const struct operation domain##_operations[] = {domain##_CALLS(OPERATION_ENTRY)};                      \
    static const struct parameter *const domain##_parameters[] = {domain##_CALLS(PARAMETERS_ENTRY)};       \
    void domain##_visit(int operation, const void *call, argument_visitor *visit, void *data)              \
    {                                                                                                      \
        if ((size_t)operation < COUNT_OF(domain##_parameters))                                             \
            parameters_visit(domain##_parameters[operation], &((const payload *)call)->args, visit, data); \
    }

#define DECLARE_CALLS(domain)                                                      \
    extern const struct operation domain##_operations[OPERATION_OF(domain, LAST)]; \
    void domain##_visit(int operation, const void *call, argument_visitor *visit, void *data)

/* An operation_table for `domain`, whose operations are those of the list `calls`. */
#define CALLS_TABLE(domain, calls)                                                       \
    {                                                                                    \
        DOMAIN_##domain, calls##_operations, COUNT_OF(calls##_operations), calls##_visit \
    }
