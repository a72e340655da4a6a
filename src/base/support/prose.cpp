#include "support/prose.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace imgcheck {
namespace {

bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }

bool controls_display(std::string_view character) {
    return character < " " || character == "\x7f" || (character >= "\xc2\x80" && character <= "\xc2\x9f") ||
           (character.starts_with("\xe2\x80") && character[2] >= '\xa8' && character[2] <= '\xae') ||
           (character.starts_with("\xe2\x81") && character[2] >= '\xa6' && character[2] <= '\xa9');
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char c : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            const std::size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)});
            diagonal = std::exchange(row[j], best);
        }
    }
    return row.back();
}

}  // namespace

std::string listing(Strings items, std::size_t most, std::string_view conjunction) {
    if (items.size() > most + 1) {
        const std::size_t rest = items.size() - most;
        items.resize(most);
        items.push_back(fmt::format("{} more", rest));
    }
    if (items.size() < 2) return join(items, "");
    const std::string last = std::move(items.back());
    items.pop_back();
    return fmt::format("{} {} {}", join(items, ", "), conjunction, last);
}

std::string code_listing(Strings items, std::size_t most) {
    for (std::string& item : items) item = fmt::format("`{}`", item);
    return listing(std::move(items), most);
}

std::string counted(std::size_t count, std::string_view singular, std::string_view plural) {
    if (count == 1) return fmt::format("1 {}", singular);
    return plural.empty() ? fmt::format("{} {}s", count, singular) : fmt::format("{} {}", count, plural);
}

std::string human_size(std::uint64_t bytes) {
    const auto size = static_cast<double>(bytes);
    if (size >= 999.5e6) return fmt::format("{:.1f} GB", size / 1e9);
    if (size >= 999.5e3) return fmt::format("{:.0f} MB", size / 1e6);
    if (size >= 1e3) return fmt::format("{:.0f} kB", size / 1e3);
    return fmt::format("{} B", bytes);
}

std::string shortened(std::string_view text, std::size_t width) {
    if (text.size() <= width) return std::string(text);
    while (width > 0 && is_continuation(text[width])) --width;
    return fmt::format("{}…", text.substr(0, width));
}

std::size_t utf8_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return 1;
    if (lead < 0xc2 || lead > 0xf4) return 0;
    const std::size_t length = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
    if (text.size() < length || !std::ranges::all_of(text.substr(1, length - 1), is_continuation)) return 0;
    const auto second = static_cast<unsigned char>(text[1]);
    const bool overlong = (lead == 0xe0 && second < 0xa0) || (lead == 0xf0 && second < 0x90);
    const bool outside_unicode = (lead == 0xed && second > 0x9f) || (lead == 0xf4 && second > 0x8f);
    return overlong || outside_unicode ? 0 : length;
}

std::string printable(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const std::size_t length = utf8_length(text);
        const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
        if (length == 0 || controls_display(character)) {
            for (const char c : character) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
        } else {
            result += character;
        }
        text.remove_prefix(character.size());
    }
    return result;
}

std::string suggestion(std::string_view word, const Strings& choices) {
    const auto distance = [&](const std::string& choice) { return edit_distance(lowercase(word), lowercase(choice)); };
    const auto nearest = std::ranges::min_element(choices, {}, distance);
    if (nearest == choices.end() || distance(*nearest) > 1 + word.size() / 3) return {};
    return fmt::format("; did you mean `{}`?", *nearest);
}

}  // namespace imgcheck
