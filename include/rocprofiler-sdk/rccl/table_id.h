/* RCCL's tables of functions. */
#pragma once

typedef enum rocprofiler_rccl_table_id_t {
    ROCPROFILER_RCCL_TABLE_ID_NONE = -1,
    ROCPROFILER_RCCL_TABLE_ID,
    ROCPROFILER_RCCL_TABLE_ID_LAST,
} rocprofiler_rccl_table_id_t;
