/* Comparisons of handles, of agents by id, of sizes by volume and then extents, and of versions. */
#pragma once

#include <rocprofiler-sdk/cxx/handles.hpp>

#include <tuple>

/* `key` is an expression of `value`. */
#define ROCPROFILER_CXX_COMPARE(Type, operation, key)                   \
    inline bool operator operation(const Type &left, const Type &right) \
    {                                                                   \
        const auto key_of = [](const Type &value) { return key; };      \
        return key_of(left) operation key_of(right);                    \
    }
#define ROCPROFILER_CXX_ORDER(Type, key)   \
    ROCPROFILER_CXX_COMPARE(Type, ==, key) \
    ROCPROFILER_CXX_COMPARE(Type, !=, key) \
    ROCPROFILER_CXX_COMPARE(Type, <, key)  \
    ROCPROFILER_CXX_COMPARE(Type, <=, key) \
    ROCPROFILER_CXX_COMPARE(Type, >, key)  \
    ROCPROFILER_CXX_COMPARE(Type, >=, key)
#define ROCPROFILER_CXX_ORDER_HANDLES(Handle) ROCPROFILER_CXX_ORDER(Handle, value.handle)

ROCPROFILER_CXX_EACH_HANDLE(ROCPROFILER_CXX_ORDER_HANDLES)
ROCPROFILER_CXX_ORDER(rocprofiler_agent_v0_t, value.id.handle)
ROCPROFILER_CXX_ORDER(rocprofiler_dim3_t,
                      std::make_tuple(uint64_t{value.x} * value.y * value.z, value.x, value.y, value.z))
ROCPROFILER_CXX_ORDER(rocprofiler_version_triplet_t, std::make_tuple(value.major, value.minor, value.patch))

#undef ROCPROFILER_CXX_ORDER_HANDLES
#undef ROCPROFILER_CXX_ORDER
#undef ROCPROFILER_CXX_COMPARE
