/* rocJPEG's tables of functions. */
#pragma once

typedef enum rocprofiler_rocjpeg_table_id_t {
    ROCPROFILER_ROCJPEG_TABLE_ID_NONE = -1,
    ROCPROFILER_ROCJPEG_TABLE_ID_CORE,
    ROCPROFILER_ROCJPEG_TABLE_ID_LAST,
} rocprofiler_rocjpeg_table_id_t;
