#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum rocprofiler_thread_trace_decoder_info_t {
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_NONE,
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_DATA_LOST,
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_STITCH_INCOMPLETE,
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_LAST,
} rocprofiler_thread_trace_decoder_info_t;

typedef struct rocprofiler_thread_trace_decoder_pc_t {
    size_t addr;
    size_t marker_id;
} rocprofiler_thread_trace_decoder_pc_t;

typedef struct rocprofiler_thread_trace_decoder_perfevent_t {
    int64_t time;
    uint16_t events0;
    uint16_t events1;
    uint16_t events2;
    uint16_t events3;
    uint8_t CU;
    uint8_t bank;
} rocprofiler_thread_trace_decoder_perfevent_t;

typedef struct rocprofiler_thread_trace_decoder_occupancy_t {
    rocprofiler_thread_trace_decoder_pc_t pc;
    uint64_t time;
    uint8_t reserved;
    uint8_t cu;
    uint8_t simd;
    uint8_t slot;
    uint32_t start : 1;
    uint32_t _rsvd : 31;
} rocprofiler_thread_trace_decoder_occupancy_t;

typedef enum rocprofiler_thread_trace_decoder_wstate_type_t {
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_EMPTY,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_IDLE,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_EXEC,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_WAIT,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_STALL,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_LAST,
} rocprofiler_thread_trace_decoder_wstate_type_t;

typedef struct rocprofiler_thread_trace_decoder_wave_state_t {
    int32_t type;
    int32_t duration;
} rocprofiler_thread_trace_decoder_wave_state_t;

typedef enum rocprofiler_thread_trace_decoder_inst_category_t {
    ROCPROFILER_THREAD_TRACE_DECODER_INST_NONE,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_SMEM,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_SALU,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_VMEM,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_FLAT,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_LDS,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_VALU,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_JUMP,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_NEXT,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_IMMED,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_CONTEXT,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_MESSAGE,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_BVH,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_LAST,
} rocprofiler_thread_trace_decoder_inst_category_t;

typedef struct rocprofiler_thread_trace_decoder_inst_t {
    uint32_t category : 8;
    uint32_t stall : 24;
    int32_t duration;
    int64_t time;
    rocprofiler_thread_trace_decoder_pc_t pc;
} rocprofiler_thread_trace_decoder_inst_t;

typedef struct rocprofiler_thread_trace_decoder_wave_t {
    uint8_t cu;
    uint8_t simd;
    uint8_t wave_id;
    uint8_t contexts;
    uint32_t _rsvd1;
    uint32_t _rsvd2;
    uint32_t _rsvd3;
    int64_t begin_time;
    int64_t end_time;
    size_t timeline_size;
    size_t instructions_size;
    rocprofiler_thread_trace_decoder_wave_state_t *timeline_array;
    rocprofiler_thread_trace_decoder_inst_t *instructions_array;
} rocprofiler_thread_trace_decoder_wave_t;

/* Bit positions in a shader data record's flags. */
typedef enum rocprofiler_thread_trace_decoder_shaderdata_flags_t {
    ROCPROFILER_THREAD_TRACE_DECODER_SHADERDATA_FLAGS_IMM,  /* the value was an immediate */
    ROCPROFILER_THREAD_TRACE_DECODER_SHADERDATA_FLAGS_PRIV, /* the trap handler wrote it */
} rocprofiler_thread_trace_decoder_shaderdata_flags_t;

/* A value that a wave wrote into the trace. */
typedef struct rocprofiler_thread_trace_decoder_shaderdata_t {
    int64_t time;
    uint64_t value;
    uint8_t cu;
    uint8_t simd;
    uint8_t wave_id;
    uint8_t flags;
    uint32_t reserved;
} rocprofiler_thread_trace_decoder_shaderdata_t;

/* One moment, on the shader clock and on the constant-rate clock. */
typedef struct rocprofiler_thread_trace_decoder_realtime_t {
    int64_t shader_clock;
    uint64_t realtime_clock;
    uint64_t reserved;
} rocprofiler_thread_trace_decoder_realtime_t;

typedef enum rocprofiler_thread_trace_decoder_record_type_t {
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_GFXIP,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_OCCUPANCY,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_PERFEVENT,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_WAVE,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_INFO,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_DEBUG,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_SHADERDATA,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_REALTIME,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_RT_FREQUENCY, /* one uint64_t, in hertz */
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_LAST,
} rocprofiler_thread_trace_decoder_record_type_t;
