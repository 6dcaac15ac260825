/* Traces OpenCL's calls. The wrappers and all that tools can ask about them come from opencl_calls.inc. */
#include "backends/call_lists.h"
#include "backends/opencl/opencl_layer.h"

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

static const struct operation operations[] = {
#define FUNCTION(name, role, ...) [OPERATION(name)] = {#name, WAVETAP_CALL_##role},
#include "backends/opencl/opencl_calls.inc"
    FUNCTION(clUnloadCompiler, OTHER)
#undef FUNCTION
};

/* clang-format off */
#define DESCRIBED(function, type, name) \
    {#type, #name, offsetof(struct function##_arguments, name), sizeof(type), SHOWN_AS((type)0)}
/* clang-format on */

/* Each list ends with an empty entry. */
static const struct parameter *const parameters[COUNT_OF(operations)] = {
#define FUNCTION(name, role, ...) \
    [OPERATION(name)] = (const struct parameter[]){EACH(DESCRIBED, name, __VA_ARGS__), {0}},
#include "backends/opencl/opencl_calls.inc"
#undef FUNCTION
};

static void visit_arguments(int operation, const void *payload, argument_visitor *visit, void *data)
{
    if (parameters[operation])
        parameters_visit(parameters[operation], ((const wavetap_api_data_t *)payload)->args, visit, data);
}

const struct operation_table opencl_operations = {DOMAIN_OPENCL_API, operations, COUNT_OF(operations),
                                                  visit_arguments};
