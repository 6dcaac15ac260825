#include "backends/amd/library_tables.h"
#include "base/clock.h"
#include "rocdecode_call_lists.h"

typedef rocprofiler_rocdecode_api_args_t arguments;
typedef rocprofiler_callback_tracing_rocdecode_api_data_t payload;

static void (*inner[OPERATION_OF(ROCDECODE_API, LAST)])(void);

DESCRIBE_CALLS(ROCDECODE_API)

static void exit_with_arguments(struct call *call, const payload *data)
{
    rocprofiler_buffer_tracing_rocdecode_api_ext_record_t record = {.start_timestamp = call->start,
                                                                    .end_timestamp = clock_now(),
                                                                    .thread_id = call->thread_id,
                                                                    .args = data->args,
                                                                    .retval = data->retval};
    call_exit_with_record(call, &record, sizeof record);
}

/* Goes around the plain wrapper, for the kind whose buffer records hold the arguments. */
#define OUTER_WRAPPER(domain, name, role, type, result, parameters, names, described)                        \
    static type with_arguments_##name parameters                                                             \
    {                                                                                                        \
        payload traced = {sizeof traced, .args.name = {UNWRAP names}};                                       \
        struct call call;                                                                                    \
        const bool heard = call_enter(&call, DOMAIN_ROCDECODE_API_EXT, OPERATION_OF(domain, name), &traced); \
        STORE_##result traced_##name names;                                                                  \
        if (heard)                                                                                           \
            exit_with_arguments(&call, &traced);                                                             \
        GIVE_##result;                                                                                       \
    }
#define OUTER_ENTRY(domain, name, ...) [OPERATION_OF(domain, name)] = (void (*)(void))with_arguments_##name,

ROCDECODE_CALLS(PLAIN_WRAPPER)
ROCDECODE_CALLS(OUTER_WRAPPER)

static void (*const wrappers[])(void) = {ROCDECODE_CALLS(OUTER_ENTRY)};

const struct library rocdecode_library = {"rocdecode",
                                          ROCPROFILER_ROCDECODE_TABLE,
                                          ROCPROFILER_RUNTIME_INITIALIZATION_ROCDECODE,
                                          DOMAIN_ROCDECODE_API,
                                          DOMAIN_ROCDECODE_API_EXT,
                                          COUNT_OF(wrappers),
                                          wrappers,
                                          inner};
