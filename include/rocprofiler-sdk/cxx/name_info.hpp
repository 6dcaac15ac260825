/* The names of all tracing kinds and their operations, as tables (C++17):
 *
 *     const auto names = rocprofiler::sdk::get_buffer_tracing_names();
 *     std::cout << names.at(record.kind, record.operation);
 *
 * Text may be std::string_view, std::string or const char *. A number that is not used has an empty name,
 * and one past the end throws std::out_of_range. */
#pragma once

#include <rocprofiler-sdk/buffer_tracing.h>
#include <rocprofiler-sdk/callback_tracing.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace rocprofiler::sdk
{
namespace utility
{

/* One kind. */
template <typename Kind, typename Text = std::string_view> struct name_info_impl {
    using enum_type = Kind;
    using value_type = Text;
    using return_type = std::conditional_t<std::is_same_v<Text, std::string>, const Text &, Text>;
    using item_type = std::pair<rocprofiler_tracing_operation_t, const Text *>;
    using item_array_t = std::vector<item_type>;

    Kind value{};
    Text name = "";
    std::vector<Text> operations;

    return_type operator()() const
    {
        return name;
    }
    return_type operator()(size_t operation) const
    {
        return operations.at(operation);
    }
    return_type operator[](size_t operation) const
    {
        return operations.at(operation);
    }

    item_array_t items() const
    {
        item_array_t numbered;
        for (const Text &operation : operations)
            numbered.emplace_back(numbered.size(), &operation);
        return numbered;
    }
};

/* Every kind, indexed by its number. */
template <typename Kind, typename Text = std::string_view> class name_info
{
  public:
    using enum_type = Kind;
    using value_type = name_info_impl<Kind, Text>;
    using return_type = typename value_type::return_type;
    using item_type = const value_type *;
    using item_array_t = std::vector<item_type>;

    void emplace(Kind kind, const char *name)
    {
        reach(kind).name = name;
    }

    void emplace(Kind kind, rocprofiler_tracing_operation_t operation, const char *name)
    {
        std::vector<Text> &operations = reach(kind).operations;
        while (operation >= 0 && operations.size() <= size_t(operation))
            operations.emplace_back("");
        operations.at(size_t(operation)) = name;
    }

    return_type at(Kind kind) const
    {
        return kinds.at(kind)();
    }
    return_type at(Kind kind, rocprofiler_tracing_operation_t operation) const
    {
        return kinds.at(kind)(size_t(operation));
    }
    value_type &operator[](size_t kind)
    {
        return kinds.at(kind);
    }
    const value_type &operator[](size_t kind) const
    {
        return kinds.at(kind);
    }

    size_t size() const
    {
        return kinds.size();
    }
    auto begin()
    {
        return kinds.begin();
    }
    auto begin() const
    {
        return kinds.begin();
    }
    auto end()
    {
        return kinds.end();
    }
    auto end() const
    {
        return kinds.end();
    }

    item_array_t items() const
    {
        item_array_t all;
        for (const value_type &kind : kinds)
            all.push_back(&kind);
        return all;
    }

  private:
    value_type &reach(Kind kind)
    {
        while (kinds.size() <= size_t(kind))
            kinds.push_back({Kind(kinds.size()), "", {}});
        return kinds[kind];
    }

    std::vector<value_type> kinds;
};

/* Takes the functions of either callback tracing or buffer tracing. */
template <typename Kind, typename Text, typename NameKind, typename NameOperation, typename EachOperation>
name_info<Kind, Text> gather_names(Kind last, NameKind name_kind, NameOperation name_operation,
                                   EachOperation each_operation)
{
    using operation_list = std::vector<rocprofiler_tracing_operation_t>;
    const auto append = [](Kind, rocprofiler_tracing_operation_t operation, void *list) {
        static_cast<operation_list *>(list)->push_back(operation);
        return 0;
    };
    name_info<Kind, Text> names;
    for (Kind kind{}; kind < last; kind = Kind(kind + 1)) {
        const char *name = nullptr;
        if (name_kind(kind, &name, nullptr) == ROCPROFILER_STATUS_SUCCESS)
            names.emplace(kind, name);
        operation_list operations;
        each_operation(kind, append, &operations);
        for (const rocprofiler_tracing_operation_t operation : operations) {
            if (name_operation(kind, operation, &name, nullptr) == ROCPROFILER_STATUS_SUCCESS)
                names.emplace(kind, operation, name);
        }
    }
    return names;
}

} // namespace utility

template <typename Text = std::string_view>
using callback_name_info_t = utility::name_info<rocprofiler_callback_tracing_kind_t, Text>;
template <typename Text = std::string_view>
using buffer_name_info_t = utility::name_info<rocprofiler_buffer_tracing_kind_t, Text>;
using callback_name_info = callback_name_info_t<>;
using buffer_name_info = buffer_name_info_t<>;

template <typename Text = std::string_view> callback_name_info_t<Text> get_callback_tracing_names()
{
    return utility::gather_names<rocprofiler_callback_tracing_kind_t, Text>(
        ROCPROFILER_CALLBACK_TRACING_LAST, rocprofiler_query_callback_tracing_kind_name,
        rocprofiler_query_callback_tracing_kind_operation_name,
        rocprofiler_iterate_callback_tracing_kind_operations);
}

template <typename Text = std::string_view> buffer_name_info_t<Text> get_buffer_tracing_names()
{
    return utility::gather_names<rocprofiler_buffer_tracing_kind_t, Text>(
        ROCPROFILER_BUFFER_TRACING_LAST, rocprofiler_query_buffer_tracing_kind_name,
        rocprofiler_query_buffer_tracing_kind_operation_name,
        rocprofiler_iterate_buffer_tracing_kind_operations);
}

} // namespace rocprofiler::sdk
