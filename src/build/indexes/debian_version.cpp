#include "indexes/debian_index.hpp"

namespace imgcheck {
namespace {

/// `~` sorts before the end of the text, and letters before other signs.
int weight_of_first(std::string_view text) {
    if (text.empty() || is_digit(text.front())) return 0;
    if (text.front() == '~') return -1;
    return static_cast<unsigned char>(text.front()) + (is_name_char(text.front()) ? 0 : 256);
}

std::pair<std::size_t, std::string_view> take_digits(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of('0'), text.size()));
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return {digits.size(), digits};
}

std::weak_ordering compare_part(std::string_view a, std::string_view b) {
    while (!a.empty() || !b.empty()) {
        for (; weight_of_first(a) != 0 || weight_of_first(b) != 0; a.remove_prefix(1), b.remove_prefix(1)) {
            if (weight_of_first(a) != weight_of_first(b)) return weight_of_first(a) <=> weight_of_first(b);
        }
        if (const auto order = take_digits(a) <=> take_digits(b); std::is_neq(order)) return order;
    }
    return std::weak_ordering::equivalent;
}

std::array<std::string_view, 3> parts_of_version(std::string_view version) {
    const std::string_view rest = has(version, ":") ? after(version, ":") : version;
    const std::size_t dash = rest.rfind('-');
    return {has(version, ":") ? before(version, ":") : "", rest.substr(0, dash),
            dash == std::string_view::npos ? "" : rest.substr(dash + 1)};
}

}  // namespace

std::weak_ordering compare_debian_versions(std::string_view a, std::string_view b) {
    const std::array left = parts_of_version(a);
    const std::array right = parts_of_version(b);
    return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(), right.end(), compare_part);
}

}  // namespace imgcheck
