/* Lets a handle be the key of an unordered container, together with operators.hpp. */
#pragma once

#include <rocprofiler-sdk/cxx/handles.hpp>

#include <functional>

#define ROCPROFILER_CXX_HASH(Handle)                \
    template <> struct std::hash<Handle> {          \
        size_t operator()(Handle id) const noexcept \
        {                                           \
            return id.handle;                       \
        }                                           \
    };
ROCPROFILER_CXX_EACH_HANDLE(ROCPROFILER_CXX_HASH)
#undef ROCPROFILER_CXX_HASH
