/* The types that are one 64-bit `handle`, as a list for hash.hpp and operators.hpp. */
#pragma once

#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/experimental/thread-trace/trace_decoder.h>
#include <rocprofiler-sdk/hsa.h>
#include <rocprofiler-sdk/internal_threading.h>

#define ROCPROFILER_CXX_EACH_HANDLE(EACH)       \
    EACH(rocprofiler_address_t)                 \
    EACH(rocprofiler_agent_id_t)                \
    EACH(rocprofiler_buffer_id_t)               \
    EACH(rocprofiler_callback_thread_t)         \
    EACH(rocprofiler_context_id_t)              \
    EACH(rocprofiler_counter_config_id_t)       \
    EACH(rocprofiler_counter_id_t)              \
    EACH(rocprofiler_queue_id_t)                \
    EACH(rocprofiler_stream_id_t)               \
    EACH(rocprofiler_thread_trace_decoder_id_t) \
    EACH(hsa_agent_t)
