/* The public functions that need no set-up: version, time, thread and status texts. */
#include "base/clock.h"

#include <rocprofiler-sdk/rocprofiler.h>
#include <rocprofiler-sdk/spm.h>

#include <unistd.h>

#define STATUS(name, text) [ROCPROFILER_STATUS_##name] = {"ROCPROFILER_STATUS_" #name, text}

static const struct {
    const char *name, *text;
} statuses[ROCPROFILER_STATUS_LAST] = {
    STATUS(SUCCESS, "Success"),
    STATUS(ERROR, "The operation failed"),
    STATUS(ERROR_CONTEXT_NOT_FOUND, "No context has this id"),
    STATUS(ERROR_BUFFER_NOT_FOUND, "No buffer has this id"),
    STATUS(ERROR_KIND_NOT_FOUND, "No such kind"),
    STATUS(ERROR_OPERATION_NOT_FOUND, "No such operation for this kind"),
    STATUS(ERROR_THREAD_NOT_FOUND, "No such thread"),
    STATUS(ERROR_AGENT_NOT_FOUND, "No agent has this id"),
    STATUS(ERROR_COUNTER_NOT_FOUND, "No such counter"),
    STATUS(ERROR_CONTEXT_ERROR, "The context is busy with another operation"),
    STATUS(ERROR_CONTEXT_INVALID, "The context lacks the service that this needs"),
    STATUS(ERROR_CONTEXT_NOT_STARTED, "The context has not been started"),
    STATUS(ERROR_CONTEXT_CONFLICT, "The context conflicts with another context or service"),
    STATUS(ERROR_CONTEXT_ID_NOT_ZERO, "The context id passed in must be zero"),
    STATUS(ERROR_BUFFER_BUSY, "The buffer is being written or flushed"),
    STATUS(ERROR_SERVICE_ALREADY_CONFIGURED, "This service is already configured"),
    STATUS(ERROR_CONFIGURATION_LOCKED, "Configuration is allowed only while tools initialise"),
    STATUS(ERROR_NOT_IMPLEMENTED, "Not implemented"),
    STATUS(ERROR_INCOMPATIBLE_ABI, "The caller was built for an incompatible version"),
    STATUS(ERROR_INVALID_ARGUMENT, "An argument is invalid"),
    STATUS(ERROR_METRIC_NOT_VALID_FOR_AGENT, "The agent does not have this counter"),
    STATUS(ERROR_FINALIZED, "The library has been finalised"),
    STATUS(ERROR_HSA_NOT_LOADED, "The device's runtime has not started yet"),
    STATUS(ERROR_DIM_NOT_FOUND, "No such dimension"),
    STATUS(ERROR_PROFILE_COUNTER_NOT_FOUND, "The configuration lacks a counter that this needs"),
    STATUS(ERROR_AST_GENERATION_FAILED, "The counter's expression is invalid"),
    STATUS(ERROR_AST_NOT_FOUND, "The counter has no compiled expression"),
    STATUS(ERROR_AQL_NO_EVENT_COORD, "The counter's instance has no coordinates"),
    STATUS(ERROR_INCOMPATIBLE_KERNEL, "The kernel driver is too old for this"),
    STATUS(ERROR_OUT_OF_RESOURCES, "Out of memory, or past a limit"),
    STATUS(ERROR_PROFILE_NOT_FOUND, "No counter configuration has this id"),
    STATUS(ERROR_AGENT_DISPATCH_CONFLICT, "One context cannot count both dispatches and devices"),
    STATUS(INTERNAL_NO_AGENT_CONTEXT, "The agent has no counting context"),
    STATUS(ERROR_SAMPLE_RATE_EXCEEDED, "Samples were asked for too quickly"),
    STATUS(ERROR_NO_PROFILE_QUEUE, "No queue could be made for counting"),
    STATUS(ERROR_NO_HARDWARE_COUNTERS, "The configuration has no hardware counter"),
    STATUS(ERROR_AGENT_MISMATCH, "The configuration is for another agent"),
    STATUS(ERROR_NOT_AVAILABLE, "This service is not available on this machine"),
    STATUS(ERROR_EXCEEDS_HW_LIMIT, "The counters do not fit the hardware at once"),
    STATUS(ERROR_AGENT_ARCH_NOT_SUPPORTED, "No counters are defined for this architecture"),
    STATUS(ERROR_PERMISSION_DENIED, "Permission denied"),
};

const char *rocprofiler_get_status_name(rocprofiler_status_t status)
{
    return (unsigned)status < ROCPROFILER_STATUS_LAST ? statuses[status].name : NULL;
}

const char *rocprofiler_get_status_string(rocprofiler_status_t status)
{
    return (unsigned)status < ROCPROFILER_STATUS_LAST ? statuses[status].text : NULL;
}

rocprofiler_status_t rocprofiler_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch)
{
    if (major)
        *major = ROCPROFILER_VERSION_MAJOR;
    if (minor)
        *minor = ROCPROFILER_VERSION_MINOR;
    if (patch)
        *patch = ROCPROFILER_VERSION_PATCH;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_get_version_triplet(rocprofiler_version_triplet_t *info)
{
    return info ? rocprofiler_get_version(&info->major, &info->minor, &info->patch)
                : ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
}

rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t *ts)
{
    if (!ts)
        return ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
    *ts = clock_now();
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_get_thread_id(rocprofiler_thread_id_t *tid)
{
    if (!tid)
        return ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
    *tid = (rocprofiler_thread_id_t)gettid();
    return ROCPROFILER_STATUS_SUCCESS;
}

/* Version 1.0 of the interface reserves this. It is defined so that a tool which mentions it still loads. */
rocprofiler_status_t rocprofiler_configure_spm_service(rocprofiler_context_id_t context_id,
                                                       rocprofiler_buffer_id_t buffer_id,
                                                       rocprofiler_counter_config_id_t counter_config,
                                                       uint64_t interval)
{
    return ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED;
}
