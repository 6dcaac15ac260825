/* The thread-trace decoder's API. The work is done by a private library beside this one. */
#include "backends/events.h"
#include "base/library.h"
#include "threadtrace/library/functions.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* NULL until a decoder has been created; so no handle is valid before that. */
static const struct decoder_functions *_Atomic functions;

/* Threads that race here open the same library. */
static bool functions_load(void)
{
    Dl_info self;
    char beside[PATH_MAX];
    const char *slash = dladdr(&functions, &self) ? strrchr(self.dli_fname, '/') : NULL;
    snprintf(beside, sizeof beside, "%.*s" DECODER_LIBRARY, slash ? (int)(slash + 1 - self.dli_fname) : 0,
             slash ? self.dli_fname : "");
    struct error error;
    const struct decoder_functions *table;
    void *library = library_open((const char *const[]){beside, NULL}, &error);
    if (!library || library_bind(library, &(struct library_function){"wavetap_decoder_functions", &table}, 1,
                                 &error) < 0) {
        notice("thread traces cannot be decoded: %s", error.text);
        return false;
    }
    functions = table;
    return true;
}

static rocprofiler_status_t with_errno(int saved, rocprofiler_status_t status)
{
    errno = saved;
    return status;
}

/* `path` is where upstream looks for AMD's decoder, which is not needed. */
rocprofiler_status_t rocprofiler_thread_trace_decoder_create(rocprofiler_thread_trace_decoder_id_t *handle,
                                                             const char *path)
{
    if (!handle)
        return ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
    const int saved = errno;
    return with_errno(saved, functions || functions_load() ? functions->create(&handle->handle)
                                                           : ROCPROFILER_STATUS_ERROR_NOT_AVAILABLE);
}

void rocprofiler_thread_trace_decoder_destroy(rocprofiler_thread_trace_decoder_id_t handle)
{
    const int saved = errno;
    if (functions)
        functions->destroy(handle.handle);
    errno = saved;
}

rocprofiler_status_t
rocprofiler_thread_trace_decoder_codeobj_load(rocprofiler_thread_trace_decoder_id_t handle, uint64_t load_id,
                                              uint64_t load_addr, uint64_t load_size, const void *data,
                                              uint64_t size)
{
    const int saved = errno;
    return with_errno(saved, functions
                                 ? functions->load(handle.handle, load_id, load_addr, load_size, data, size)
                                 : ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT);
}

rocprofiler_status_t
rocprofiler_thread_trace_decoder_codeobj_unload(rocprofiler_thread_trace_decoder_id_t handle,
                                                uint64_t load_id)
{
    const int saved = errno;
    return with_errno(saved, functions ? functions->unload(handle.handle, load_id)
                                       : ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT);
}

rocprofiler_status_t rocprofiler_trace_decode(rocprofiler_thread_trace_decoder_id_t handle,
                                              rocprofiler_thread_trace_decoder_callback_t callback,
                                              void *data, uint64_t size, void *userdata)
{
    const int saved = errno;
    return with_errno(saved, functions ? functions->decode(handle.handle, callback, data, size, userdata)
                                       : ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT);
}

const char *rocprofiler_thread_trace_decoder_info_string(rocprofiler_thread_trace_decoder_id_t handle,
                                                         rocprofiler_thread_trace_decoder_info_t info)
{
    switch (info) {
    case ROCPROFILER_THREAD_TRACE_DECODER_INFO_NONE:
        return "Nothing is missing";
    case ROCPROFILER_THREAD_TRACE_DECODER_INFO_DATA_LOST:
        return "Data was lost: the trace is truncated or damaged, its buffer overflowed, or the GPU dropped "
               "tokens";
    case ROCPROFILER_THREAD_TRACE_DECODER_INFO_STITCH_INCOMPLETE:
        return "Some instructions have no address: their code is not loaded, cannot be disassembled, or is "
               "not what ran";
    default:
        return NULL;
    }
}
