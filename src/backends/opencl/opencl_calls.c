/* Traces OpenCL's calls. The wrappers and all that tools can ask about them come from opencl_calls.inc. */
#include "backends/opencl/opencl_layer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef void (*context_error_callback)(const char *, const void *, size_t, void *);
typedef void (*context_callback)(cl_context, void *);
typedef void (*event_callback)(cl_event, cl_int, void *);
typedef void (*memory_callback)(cl_mem, void *);
typedef void (*program_callback)(cl_program, void *);
typedef void (*svm_free_callback)(cl_command_queue, cl_uint, void **, void *);
typedef void (*native_function)(void *);

/* EACH(f, name, (type, a), (type, b)) is `f(name, type, a), f(name, type, b)`; FIELDS has no commas. */
#define EACH(f, name, ...) JOIN(f, COMMA, name, __VA_ARGS__)
#define FIELDS(...) JOIN(FIELD, NOTHING, , __VA_ARGS__)
#define COMMA() ,
#define NOTHING()
#define UNWRAP(...) __VA_ARGS__
#define APPLY(f, ...) f(__VA_ARGS__)
#define JOIN1(f, s, n, pair) APPLY(f, n, UNWRAP pair)
#define JOIN2(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN1(f, s, n, __VA_ARGS__)
#define JOIN3(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN2(f, s, n, __VA_ARGS__)
#define JOIN4(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN3(f, s, n, __VA_ARGS__)
#define JOIN5(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN4(f, s, n, __VA_ARGS__)
#define JOIN6(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN5(f, s, n, __VA_ARGS__)
#define JOIN7(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN6(f, s, n, __VA_ARGS__)
#define JOIN8(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN7(f, s, n, __VA_ARGS__)
#define JOIN9(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN8(f, s, n, __VA_ARGS__)
#define JOIN10(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN9(f, s, n, __VA_ARGS__)
#define JOIN11(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN10(f, s, n, __VA_ARGS__)
#define JOIN12(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN11(f, s, n, __VA_ARGS__)
#define JOIN13(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN12(f, s, n, __VA_ARGS__)
#define JOIN14(f, s, n, pair, ...) JOIN1(f, s, n, pair) s() JOIN13(f, s, n, __VA_ARGS__)
#define FIFTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, chosen, ...) chosen
#define JOIN(f, s, n, ...)                                                                                   \
    FIFTEENTH(__VA_ARGS__, JOIN14, JOIN13, JOIN12, JOIN11, JOIN10, JOIN9, JOIN8, JOIN7, JOIN6, JOIN5, JOIN4, \
              JOIN3, JOIN2, JOIN1, )                                                                         \
    (f, s, n, __VA_ARGS__)

#define FIELD(function, type, name) type name;
#define DECLARED(function, type, name) type name
#define PASSED(function, type, name) name
#define ERRCODE (cl_int *, errcode_ret)
#define OPERATION(name) (offsetof(cl_icd_dispatch, name) / sizeof(void *))

/* --- Wrappers --- */

static cl_icd_dispatch inner;

/* `invocation` calls the inner function, and `result` is what the wrapper returns after it. */
#define WRAPPER(type, name, invocation, result, ...)                                        \
    struct name##_arguments {                                                               \
        FIELDS(__VA_ARGS__)                                                                 \
    };                                                                                      \
    static type traced_##name(EACH(DECLARED, name, __VA_ARGS__))                            \
    {                                                                                       \
        const struct name##_arguments arguments = {EACH(PASSED, name, __VA_ARGS__)};        \
        wavetap_api_data_t payload = {.size = sizeof payload, .args = &arguments};          \
        struct call call;                                                                   \
        const bool heard = call_enter(&call, DOMAIN_OPENCL_API, OPERATION(name), &payload); \
        invocation;                                                                         \
        if (heard)                                                                          \
            call_exit(&call);                                                               \
        return result;                                                                      \
    }

#define INVOKE(name, ...) inner.name(EACH(PASSED, name, __VA_ARGS__))
#define STATUS(name, role, ...)                                             \
    WRAPPER(cl_int, name, const cl_int outcome = INVOKE(name, __VA_ARGS__); \
            payload.retval = outcome, outcome, __VA_ARGS__)
#define CREATES(type, name, role, ...)                                                           \
    WRAPPER(type, name, cl_int own = CL_SUCCESS; errcode_ret = errcode_ret ? errcode_ret : &own; \
            type object = INVOKE(name, __VA_ARGS__, ERRCODE);                                    \
            payload.retval = *errcode_ret, object, __VA_ARGS__, ERRCODE)
#define POINTER(name, role, ...) \
    WRAPPER(void *, name, void *pointer = INVOKE(name, __VA_ARGS__), pointer, __VA_ARGS__)
#define VOID(name, role, ...) WRAPPER(void, name, INVOKE(name, __VA_ARGS__), , __VA_ARGS__)
#include "backends/opencl/opencl_calls.inc"
#undef STATUS
#undef CREATES
#undef POINTER
#undef VOID

static cl_int traced_clUnloadCompiler(void)
{
    wavetap_api_data_t payload = {.size = sizeof payload};
    struct call call;
    const bool heard = call_enter(&call, DOMAIN_OPENCL_API, OPERATION(clUnloadCompiler), &payload);
    const cl_int status = inner.clUnloadCompiler();
    payload.retval = status;
    if (heard)
        call_exit(&call);
    return status;
}

/* From here on the four forms are alike. */
#define STATUS FUNCTION
#define POINTER FUNCTION
#define VOID FUNCTION
#define CREATES(type, name, role, ...) FUNCTION(name, role, __VA_ARGS__, ERRCODE)

void opencl_trace_calls(cl_icd_dispatch *table)
{
    inner = *table;
#define FUNCTION(name, ...)                                 \
    if (sdk_configured(DOMAIN_OPENCL_API, OPERATION(name))) \
        table->name = traced_##name;
#include "backends/opencl/opencl_calls.inc"
    FUNCTION(clUnloadCompiler)
#undef FUNCTION
}

/* --- Names, roles and arguments --- */

enum shown_as { AS_INT32, AS_UINT32, AS_UINT64, AS_TEXT, AS_ADDRESS };

struct parameter {
    const char *type, *name;
    uint16_t offset, shown_as;
};

static const struct operation operations[] = {
#define FUNCTION(name, role, ...) [OPERATION(name)] = {#name, WAVETAP_CALL_##role},
#include "backends/opencl/opencl_calls.inc"
    FUNCTION(clUnloadCompiler, OTHER)
#undef FUNCTION
};

#define SHOWN_AS(type) \
    _Generic((type)0, int32_t: AS_INT32, uint32_t: AS_UINT32, uint64_t: AS_UINT64, const char *: AS_TEXT, default: AS_ADDRESS)
#define DESCRIBED(function, type, name)                                           \
    {                                                                             \
#type, #name, offsetof(struct function##_arguments, name), SHOWN_AS(type) \
    }

/* Each list ends with an empty entry. */
static const struct parameter *const parameters[COUNT_OF(operations)] = {
#define FUNCTION(name, role, ...) \
    [OPERATION(name)] = (const struct parameter[]){EACH(DESCRIBED, name, __VA_ARGS__), {0}},
#include "backends/opencl/opencl_calls.inc"
#undef FUNCTION
};

enum { NUMBER_TEXT_SIZE = 24 };

static const char *value_text(enum shown_as shown_as, const void *value, char text[NUMBER_TEXT_SIZE])
{
    if (shown_as == AS_TEXT && *(const char *const *)value)
        return *(const char *const *)value;
    if (shown_as == AS_INT32)
        snprintf(text, NUMBER_TEXT_SIZE, "%" PRId32, *(const int32_t *)value);
    else if (shown_as == AS_UINT32)
        snprintf(text, NUMBER_TEXT_SIZE, "%" PRIu32, *(const uint32_t *)value);
    else if (shown_as == AS_UINT64)
        snprintf(text, NUMBER_TEXT_SIZE, "%" PRIu64, *(const uint64_t *)value);
    else
        snprintf(text, NUMBER_TEXT_SIZE, "0x%" PRIxPTR, *(const uintptr_t *)value);
    return text;
}

static int32_t type_indirections(const char *type)
{
    int32_t count = 0;
    for (; *type; type++)
        count += *type == '*';
    return count;
}

static void visit_arguments(int operation, const void *payload, argument_visitor *visit, void *data)
{
    const char *arguments = ((const wavetap_api_data_t *)payload)->args;
    const struct parameter *list = (size_t)operation < COUNT_OF(parameters) ? parameters[operation] : NULL;
    for (uint32_t number = 0; list && list[number].name; number++) {
        const struct parameter *parameter = &list[number];
        const void *value = arguments + parameter->offset;
        char text[NUMBER_TEXT_SIZE];
        const struct argument argument = {.number = number,
                                          .type = parameter->type,
                                          .name = parameter->name,
                                          .value_text = value_text(parameter->shown_as, value, text),
                                          .address = value,
                                          .indirections = type_indirections(parameter->type)};
        if (visit(&argument, data))
            return;
    }
}

const struct operation_table opencl_operations = {DOMAIN_OPENCL_API, operations, COUNT_OF(operations),
                                                  visit_arguments};
