/* The operations of ROCJPEG_API. */
#pragma once

typedef enum rocprofiler_rocjpeg_api_id_t {
    ROCPROFILER_ROCJPEG_API_ID_NONE = -1,
    ROCPROFILER_ROCJPEG_API_ID_rocJpegStreamCreate,
    ROCPROFILER_ROCJPEG_API_ID_rocJpegStreamParse,
    ROCPROFILER_ROCJPEG_API_ID_rocJpegStreamDestroy,
    ROCPROFILER_ROCJPEG_API_ID_rocJpegCreate,
    ROCPROFILER_ROCJPEG_API_ID_rocJpegDestroy,
    ROCPROFILER_ROCJPEG_API_ID_rocJpegGetImageInfo,
    ROCPROFILER_ROCJPEG_API_ID_rocJpegDecode,
    ROCPROFILER_ROCJPEG_API_ID_rocJpegDecodeBatched,
    ROCPROFILER_ROCJPEG_API_ID_rocJpegGetErrorName,
    ROCPROFILER_ROCJPEG_API_ID_LAST,
} rocprofiler_rocjpeg_api_id_t;
