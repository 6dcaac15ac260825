/* The operations of HSA_FINALIZE_EXT_API. */
#pragma once

typedef enum rocprofiler_hsa_finalize_ext_api_id_t {
    ROCPROFILER_HSA_FINALIZE_EXT_API_ID_NONE = -1,
    ROCPROFILER_HSA_FINALIZE_EXT_API_ID_hsa_ext_program_create,
    ROCPROFILER_HSA_FINALIZE_EXT_API_ID_hsa_ext_program_destroy,
    ROCPROFILER_HSA_FINALIZE_EXT_API_ID_hsa_ext_program_add_module,
    ROCPROFILER_HSA_FINALIZE_EXT_API_ID_hsa_ext_program_iterate_modules,
    ROCPROFILER_HSA_FINALIZE_EXT_API_ID_hsa_ext_program_get_info,
    ROCPROFILER_HSA_FINALIZE_EXT_API_ID_hsa_ext_program_finalize,
    ROCPROFILER_HSA_FINALIZE_EXT_API_ID_LAST,
} rocprofiler_hsa_finalize_ext_api_id_t;
