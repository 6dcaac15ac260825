#pragma once

#include <rocprofiler-sdk-roctx/defines.h>
#include <rocprofiler-sdk-roctx/types.h>
#include <rocprofiler-sdk-roctx/version.h>

#define roctxMark(message) roctxMarkA(message)
#define roctxRangePush(message) roctxRangePushA(message)
#define roctxRangeStart(message) roctxRangeStartA(message)

#ifdef __cplusplus
extern "C" {
#endif

ROCTX_API void roctxMarkA(const char *message);

ROCTX_API int roctxRangePushA(const char *message);

ROCTX_API int roctxRangePop(void);

ROCTX_API roctx_range_id_t roctxRangeStartA(const char *message);

ROCTX_API void roctxRangeStop(roctx_range_id_t id);

ROCTX_API int roctxProfilerPause(roctx_thread_id_t tid);

ROCTX_API int roctxProfilerResume(roctx_thread_id_t tid);

ROCTX_API int roctxNameOsThread(const char *name);

ROCTX_API int roctxNameHsaAgent(const char *name, const struct hsa_agent_s *agent);

ROCTX_API int roctxNameHipDevice(const char *name, int device_id);

ROCTX_API int roctxNameHipStream(const char *name, const struct ihipStream_t *stream);

ROCTX_API int roctxGetThreadId(roctx_thread_id_t *tid);

#ifdef __cplusplus
}
#endif
