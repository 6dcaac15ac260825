/* Attributes and helpers for declarations. */
#pragma once

#define ROCPROFILER_PUBLIC_API __attribute__((visibility("default")))
#define ROCPROFILER_HIDDEN_API __attribute__((visibility("hidden")))
#define ROCPROFILER_API ROCPROFILER_PUBLIC_API
#define ROCPROFILER_EXPORT ROCPROFILER_PUBLIC_API
#define ROCPROFILER_ATTRIBUTE(...) __attribute__((__VA_ARGS__))
#define ROCPROFILER_NONNULL(...) __attribute__((nonnull(__VA_ARGS__)))

#ifdef __cplusplus
#define ROCPROFILER_EXTERN_C_INIT extern "C" {
#define ROCPROFILER_EXTERN_C_FINI }
#define ROCPROFILER_HANDLE_LITERAL(type, value) (type{value})
#else
#define ROCPROFILER_EXTERN_C_INIT
#define ROCPROFILER_EXTERN_C_FINI
#define ROCPROFILER_HANDLE_LITERAL(type, value) ((type){value})
#endif

/* Marks an enum to which wavetap/sdk.h adds values. C++ allows those only if its type is stated. */
#ifdef __cplusplus
#define ROCPROFILER_OPEN_ENUM : int
#else
#define ROCPROFILER_OPEN_ENUM
#endif

#define ROCPROFILER_COMPUTE_VERSION(major, minor, patch) (10000 * (major) + 100 * (minor) + (patch))

/* Tools may set or test these. They change nothing: the older names always exist, and none warns. */
#ifndef ROCPROFILER_SDK_DEPRECATED_WARNINGS
#define ROCPROFILER_SDK_DEPRECATED_WARNINGS 0
#endif
#ifndef ROCPROFILER_SDK_EXPERIMENTAL_WARNINGS
#define ROCPROFILER_SDK_EXPERIMENTAL_WARNINGS 0
#endif
#ifndef ROCPROFILER_SDK_BETA_COMPAT
#define ROCPROFILER_SDK_BETA_COMPAT 1
#endif
#define ROCPROFILER_SDK_BETA_COMPAT_SUPPORTED 1
