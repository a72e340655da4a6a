#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace imgcheck {

template <typename List, typename Value>
bool contains(const List& list, const Value& value) {
    return std::find(list.begin(), list.end(), value) != list.end();
}

inline bool is_one_of(std::string_view value, std::initializer_list<std::string_view> choices) {
    // The first byte settles most comparisons, without a call.
    return std::ranges::any_of(choices, [&](std::string_view choice) {
        return choice.size() == value.size() && (value.empty() || choice[0] == value[0]) && choice == value;
    });
}

template <typename List>
void add_unique(List& list, const typename List::value_type& value) {
    if (!contains(list, value)) list.push_back(value);
}

template <typename List>
void append(List& list, const List& more) {
    list.insert(list.end(), more.begin(), more.end());
}

/// The first element that satisfies `test`, or null.
template <typename List, typename Test>
auto* find_first(List& list, Test test) {
    const auto found = std::find_if(list.begin(), list.end(), test);
    return found == list.end() ? nullptr : &*found;
}

}  // namespace imgcheck
