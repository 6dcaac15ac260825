/* HIP's tables of functions. */
#pragma once

typedef enum rocprofiler_hip_table_id_t {
    ROCPROFILER_HIP_TABLE_ID_NONE = -1,
    ROCPROFILER_HIP_TABLE_ID_Compiler,
    ROCPROFILER_HIP_TABLE_ID_Runtime,
    ROCPROFILER_HIP_TABLE_ID_LAST,
} rocprofiler_hip_table_id_t;
