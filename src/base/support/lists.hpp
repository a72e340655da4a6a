#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <type_traits>

namespace imgcheck {

/// As ==, but the first byte settles most comparisons, without a call.
[[gnu::always_inline]] inline bool same_text(std::string_view one, std::string_view other) {
    return one.size() == other.size() && (one.empty() || (one[0] == other[0] && (one.size() == 1 || one == other)));
}

template <typename List, typename Value>
bool contains(const List& list, const Value& value) {
    if constexpr (std::is_same_v<typename List::value_type, std::string_view>) {
        const std::string_view text = value;
        return std::ranges::any_of(list, [text](std::string_view item) { return same_text(item, text); });
    } else {
        return std::find(list.begin(), list.end(), value) != list.end();
    }
}

inline bool is_one_of(std::string_view value, std::initializer_list<std::string_view> choices) {
    return contains(choices, value);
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
