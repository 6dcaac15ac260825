/* The SDK as a layer of the OpenCL loader. A call passes through up to two wrappers:
 *
 *     loader -> opencl_calls.c, if a tool wants that call -> a hook, if it has one -> opencl_driver
 *
 * No lock is held across a call to the driver, whose callbacks may call OpenCL again. */
#pragma once

#include "backends/backend.h"
#include "backends/opencl/opencl.h"

/* What lies below us: the next layer, or the drivers. */
extern cl_icd_dispatch opencl_driver;

extern const struct operation_table opencl_operations;

/* Each puts its own functions into `table`. */
void opencl_hook_queues(cl_icd_dispatch *table);
void opencl_hook_waits(cl_icd_dispatch *table);
void opencl_hook_programs(cl_icd_dispatch *table);
void opencl_hook_launches(cl_icd_dispatch *table);
void opencl_hook_memory(cl_icd_dispatch *table);
void opencl_hook_copies(cl_icd_dispatch *table);

/* Wraps what `table` holds, so it comes last. */
void opencl_trace_calls(cl_icd_dispatch *table);

/* For a forked child. Another thread may have been changing the tables, so they are dropped, not freed. */
void opencl_forget_queues(void);
void opencl_forget_programs(void);
void opencl_forget_memory(void);

bool opencl_driver_is_loaded(void);

/* For a process that is ending without having started the layer: says why, if it used OpenCL. */
void opencl_explain_bypass(void);

/* Fills `value` and gives true if the driver answers, as in
 * opencl_query(clGetEventInfo, &status, event, CL_EVENT_COMMAND_EXECUTION_STATUS). */
#define opencl_query(function, value, ...) \
    (opencl_driver.function(__VA_ARGS__, sizeof *(value), value, NULL) == CL_SUCCESS)

/* Answers a query as OpenCL's clGet...Info functions do. */
cl_int opencl_answer(const void *answer, size_t answer_size, size_t size, void *value, size_t *size_ret);

/* The entry for a handle in a map of pointers, or NULL. */
#define handle_find(map, handle) ((void *)(uintptr_t)map_get(map, (uintptr_t)(handle)))
