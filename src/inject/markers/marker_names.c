/* The names of the marker calls and of their arguments. */
#include "inject/markers/markers.h"

#include "inject/sdk/domains.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Every call has at most two arguments, in the two words of the argument union. */
static const struct signature {
    const char *operation;
    struct {
        const char *type, *name;
    } parameters[2];
} signatures[] = {
    {"roctxMarkA", {{"const char*", "message"}}},
    {"roctxRangePushA", {{"const char*", "message"}}},
    {"roctxRangeStartA", {{"const char*", "message"}}},
    {"roctxThreadRangeA", {{"const char*", "message"}}},
    {"roctxProcessRangeA", {{"const char*", "message"}}},
    {"roctxRangeStop", {{"roctx_range_id_t", "id"}}},
    {"roctxGetThreadId", {{"roctx_thread_id_t*", "tid"}}},
    {"roctxProfilerPause", {{"roctx_thread_id_t", "tid"}}},
    {"roctxProfilerResume", {{"roctx_thread_id_t", "tid"}}},
    {"roctxNameOsThread", {{"const char*", "name"}}},
    {"roctxNameHsaAgent", {{"const char*", "name"}, {"const hsa_agent_s*", "agent"}}},
    {"roctxNameHipDevice", {{"const char*", "name"}, {"int", "device_id"}}},
    {"roctxNameHipStream", {{"const char*", "name"}, {"const ihipStream_t*", "stream"}}},
};

static int visit_word(const struct signature *signature, uint32_t number,
                      const rocprofiler_callback_tracing_marker_api_data_t *data, argument_visitor *visit,
                      void *context)
{
    const char *type = signature->parameters[number].type;
    const uint64_t *word = (const uint64_t *)&data->args + number;
    char digits[24];
    struct argument argument = {number, type, signature->parameters[number].name,
                                digits, word, strchr(type, '*') != NULL};
    if (strcmp(type, "const char*") == 0)
        argument.value_text = *word ? (const char *)*word : "(null)";
    else if (strcmp(type, "int") == 0)
        snprintf(digits, sizeof digits, "%d", (int)*word);
    else
        snprintf(digits, sizeof digits, argument.indirections ? "0x%" PRIx64 : "%" PRIu64, *word);
    return visit(&argument, context);
}

static void visit_arguments(enum domain domain, int operation, const void *payload, argument_visitor *visit,
                            void *context)
{
    for (const struct signature *signature = signatures; signature < signatures + COUNT_OF(signatures);
         signature++) {
        if (strcmp(signature->operation, domain_operation(domain, operation)->name) != 0)
            continue;
        if (!visit_word(signature, 0, payload, visit, context) && signature->parameters[1].type)
            visit_word(signature, 1, payload, visit, context);
    }
}

#define OPERATIONS(table, domain, ...)                                                                    \
    static const struct operation table##_operations[] = {__VA_ARGS__};                                   \
    static void visit_##table(int operation, const void *payload, argument_visitor *visit, void *context) \
    {                                                                                                     \
        visit_arguments(domain, operation, payload, visit, context);                                      \
    }

OPERATIONS(core, DOMAIN_MARKER_CORE_API, {"roctxMarkA"}, {"roctxRangePushA"}, {"roctxRangePop"},
           {"roctxRangeStartA"}, {"roctxRangeStop"}, {"roctxGetThreadId"})
OPERATIONS(range, DOMAIN_MARKER_CORE_RANGE_API, {"roctxMarkA"}, {"roctxThreadRangeA"}, {"roctxProcessRangeA"},
           {"roctxGetThreadId"})
OPERATIONS(control, DOMAIN_MARKER_CONTROL_API, {"roctxProfilerPause"}, {"roctxProfilerResume"})
OPERATIONS(name, DOMAIN_MARKER_NAME_API, {"roctxNameOsThread"}, {"roctxNameHsaAgent"}, {"roctxNameHipDevice"},
           {"roctxNameHipStream"})

static const struct operation_table tables[] = {
    {DOMAIN_MARKER_CORE_API, core_operations, COUNT_OF(core_operations), visit_core},
    {DOMAIN_MARKER_CORE_RANGE_API, range_operations, COUNT_OF(range_operations), visit_range},
    {DOMAIN_MARKER_CONTROL_API, control_operations, COUNT_OF(control_operations), visit_control},
    {DOMAIN_MARKER_NAME_API, name_operations, COUNT_OF(name_operations), visit_name},
};

const struct backend marker_backend = {tables, COUNT_OF(tables), markers_accept_tables,
                                       .join_late = markers_join_late};
