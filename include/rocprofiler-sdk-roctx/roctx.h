/* ROCTx: marks and named ranges that show a program's structure in a profile. Link with -lrocprofiler-sdk-
 * roctx. A message need last only for the call. */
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

/* Marks a moment. */
ROCTX_API void roctxMarkA(const char *message);

/* Opens a range inside the calling thread's open ones. Returns its depth, from 0. */
ROCTX_API int roctxRangePushA(const char *message);

/* Closes the calling thread's innermost range. Returns its depth, or a negative number if none was open. */
ROCTX_API int roctxRangePop(void);

/* Opens a range that need not nest, and that any thread may stop. */
ROCTX_API roctx_range_id_t roctxRangeStartA(const char *message);

/* Closes a range that roctxRangeStartA opened. */
ROCTX_API void roctxRangeStop(roctx_range_id_t id);

/* Asks tools to stop collecting for a thread, or with 0 for all. Returns 0 on success, as do those below. */
ROCTX_API int roctxProfilerPause(roctx_thread_id_t tid);

/* Asks tools to collect again. */
ROCTX_API int roctxProfilerResume(roctx_thread_id_t tid);

/* Names the calling thread in the profile. */
ROCTX_API int roctxNameOsThread(const char *name);

/* Names an agent in the profile. */
ROCTX_API int roctxNameHsaAgent(const char *name, const struct hsa_agent_s *agent);

/* Names a device in the profile. */
ROCTX_API int roctxNameHipDevice(const char *name, int device_id);

/* Names a stream in the profile. */
ROCTX_API int roctxNameHipStream(const char *name, const struct ihipStream_t *stream);

/* The calling thread's id, as roctxProfilerPause and roctxProfilerResume take it. */
ROCTX_API int roctxGetThreadId(roctx_thread_id_t *tid);

#ifdef __cplusplus
}
#endif
