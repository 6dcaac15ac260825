/* Checks the C++ helper headers. */
#undef NDEBUG
#include <rocprofiler-sdk/cxx/hash.hpp>
#include <rocprofiler-sdk/cxx/name_info.hpp>
#include <rocprofiler-sdk/cxx/operators.hpp>

#include <cassert>
#include <map>
#include <unordered_set>

template <typename Text> static void check_names()
{
    const auto callbacks = rocprofiler::sdk::get_callback_tracing_names<Text>();
    const auto markers = ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API;
    assert(callbacks.size() == ROCPROFILER_CALLBACK_TRACING_LAST);
    assert(std::string(callbacks.at(markers)) == "MARKER_CORE_API");
    assert(std::string(callbacks[markers][ROCPROFILER_MARKER_CORE_API_ID_roctxRangePop]) == "roctxRangePop");
    assert(callbacks.items().at(markers)->value == markers);
    assert(callbacks[markers].items().back().first == ROCPROFILER_MARKER_CORE_API_ID_LAST - 1);

    auto buffers = rocprofiler::sdk::get_buffer_tracing_names<Text>();
    const auto copies = ROCPROFILER_BUFFER_TRACING_MEMORY_COPY;
    buffers.emplace(copies, 7, "added");
    assert(buffers.size() == ROCPROFILER_BUFFER_TRACING_LAST);
    assert(std::string(buffers.at(copies, ROCPROFILER_MEMORY_COPY_HOST_TO_HOST)) ==
           "MEMORY_COPY_HOST_TO_HOST");
    assert(std::string(buffers.at(copies, 6)).empty());
}

int main() // NOLINT(bugprone-exception-escape): an exception fails the test, as it should
{
    check_names<std::string_view>();
    check_names<std::string>();
    check_names<const char *>();

    const rocprofiler_agent_id_t one{1}, two{2};
    assert((std::unordered_set<rocprofiler_agent_id_t>{one, two, one}.size() == 2));
    assert((std::map<rocprofiler_agent_id_t, int>{{two, 20}, {one, 10}}.begin()->second == 10));
    assert(one != two && two > one && !(one > rocprofiler_agent_id_t{1}) && one <= two);
    assert((rocprofiler_dim3_t{9, 1, 1} < rocprofiler_dim3_t{1, 65536, 65536}));
    assert((rocprofiler_version_triplet_t{1, 0, 0} >= rocprofiler_version_triplet_t{0, 7, 1}));
}
