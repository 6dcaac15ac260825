/* An SDK tool inside an OpenCL program. It prints what it is told, a line for each event. */
#include "rig.h"

#include <rocprofiler-sdk/rocprofiler.h>
#include <wavetap/sdk.h>

#include <inttypes.h>
#include <stddef.h>

#define OPERATION(name) (offsetof(cl_icd_dispatch, name) / sizeof(void *))

static int print_argument(rocprofiler_callback_tracing_kind_t kind, rocprofiler_tracing_operation_t operation,
                          uint32_t number, const void *const address, int32_t indirections, const char *type,
                          const char *name, const char *text, int32_t dereferences, void *data)
{
    printf(" | %s %s = %s", type, name, text);
    return 0;
}

static void print_call(rocprofiler_callback_tracing_record_t record)
{
    const char *name;
    wavetap_call_role_t role;
    require(
        !rocprofiler_query_callback_tracing_kind_operation_name(record.kind, record.operation, &name, NULL));
    require(!wavetap_query_call_role(record.kind, record.operation, &role));
    printf("call %s role %d gave %" PRId64, name, role, ((const wavetap_api_data_t *)record.payload)->retval);
    require(!rocprofiler_iterate_callback_tracing_kind_operation_args(record, print_argument, 1, NULL));
    putchar('\n');
}

static void print_event(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *user_data,
                        void *data)
{
    const rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t *symbol = record.payload;
    const char *verb = record.phase == ROCPROFILER_CALLBACK_PHASE_LOAD ? "load" : "unload";
    if (record.kind == WAVETAP_CALLBACK_KIND(OPENCL_API)) {
        if (record.phase == ROCPROFILER_CALLBACK_PHASE_EXIT)
            print_call(record);
    } else if (record.kind == ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH) {
        puts(record.operation == ROCPROFILER_KERNEL_DISPATCH_COMPLETE ? "complete"
             : record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER       ? "enqueueing"
                                                                      : "enqueued");
    } else if (record.operation == ROCPROFILER_CODE_OBJECT_LOAD) {
        printf("%s program\n", verb);
    } else {
        printf("%s %s\n", verb, symbol->kernel_name);
    }
}

static int tool_start(rocprofiler_client_finalize_t finalize, void *data)
{
    rocprofiler_context_id_t context = {0};
    rocprofiler_tracing_operation_t calls[] = {OPERATION(clCreateKernel), OPERATION(clFinish)};
    return rocprofiler_create_context(&context) ||
           rocprofiler_configure_callback_tracing_service(context, WAVETAP_CALLBACK_KIND(OPENCL_API), calls,
                                                          2, print_event, NULL) ||
           rocprofiler_configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT,
                                                          NULL, 0, print_event, NULL) ||
           rocprofiler_configure_callback_tracing_service(
               context, ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH, NULL, 0, print_event, NULL) ||
           rocprofiler_start_context(context);
}

static rocprofiler_tool_configure_result_t *tool_configure(uint32_t version, const char *runtime_version,
                                                           uint32_t priority, rocprofiler_client_id_t *id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, tool_start};
    return &result;
}

int main(void)
{
    require(!rocprofiler_force_configure(tool_configure));
    const struct rig rig = rig_open(0);
    rocprofiler_agent_id_t agent;
    require(!wavetap_agent_from_runtime(WAVETAP_RUNTIME_OPENCL, (uintptr_t)rig.device, &agent));
    require(!clCreateKernel(rig.program, "missing", NULL));
    succeed(clReleaseKernel(rig_kernel(&rig, "tick")));

    /* The kernel outlives every handle to its code. */
    cl_event gate = clCreateUserEvent(rig.context, NULL);
    rig_launch(rig.queue, rig.tick, gate, NULL);
    succeed(clReleaseKernel(rig.tick));
    succeed(clReleaseProgram(rig.program));
    puts("released");
    succeed(clSetUserEventStatus(gate, CL_COMPLETE));
    succeed(clFinish(rig.queue));
    return 0;
}
