#include "support/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace imgcheck {

Strings split(std::string_view text, std::string_view separators) {
    Strings pieces;
    for (std::size_t start = 0; !text.empty() && start <= text.size();) {
        // find_first_of() makes a call for each byte.
        const std::size_t end =
            std::min(separators.size() == 1 ? text.find(separators[0], start) : text.find_first_of(separators, start),
                     text.size());
        pieces.emplace_back(text.substr(start, end - start));
        start = end + 1;
    }
    return pieces;
}

Strings words(std::string_view text, std::string_view separators) {
    Strings pieces = split(text, separators);
    std::erase(pieces, "");
    return pieces;
}

std::vector<std::string_view> lines(std::string_view text) {
    std::vector<std::string_view> result;
    while (!text.empty()) {
        std::string_view line = before(text, "\n");
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        if (line.ends_with('\r')) line.remove_suffix(1);
        result.push_back(line);
    }
    return result;
}

std::string join(const Strings& pieces, std::string_view separator) {
    std::string text;
    for (const std::string& piece : pieces) {
        if (&piece != pieces.data()) text += separator;
        text += piece;
    }
    return text;
}

std::string_view trim(std::string_view text, std::string_view characters) {
    const std::size_t first = text.find_first_not_of(characters);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::string_view after(std::string_view text, std::string_view mark) {
    const std::size_t at = text.find(mark);
    return at == std::string_view::npos ? std::string_view() : text.substr(at + mark.size());
}

std::string lowercase(std::string_view text) {
    std::string result(text);
    for (char& c : result) {
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    }
    return result;
}

std::string uppercase(std::string_view text) {
    std::string result(text);
    for (char& c : result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (; has(text, from); text = after(text, from)) result.append(before(text, from)).append(to);
    return result.append(text);
}

bool has(std::string_view text, std::string_view part) {
    if (part.size() == 1) return text.find(part[0]) != std::string_view::npos;
    // find() stops at each occurrence of the first letter, which in a path or a whole file is several times as slow.
    if (text.size() > 48) return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
    return text.find(part) != std::string_view::npos;
}

bool matches(std::string_view pattern, std::string_view text) {
    // Most texts differ in the literal start or end of the pattern, which is far cheaper to test than fnmatch.
    const auto is_special = [](char c) { return c == '*' || c == '?' || c == '[' || c == ']' || c == '\\'; };
    const auto start = std::ranges::mismatch(pattern, text, [&](char a, char b) { return a == b && !is_special(a); });
    if (start.in1 == pattern.end()) return start.in2 == text.end();
    if (!is_special(*start.in1)) return false;
    for (std::size_t back = 1; !is_special(pattern[pattern.size() - back]); ++back) {
        if (back > text.size() || pattern[pattern.size() - back] != text[text.size() - back]) return false;
    }
    if (pattern.size() > 2 && pattern.front() == '*' && pattern.back() == '*') {
        const std::string_view middle = pattern.substr(1, pattern.size() - 2);
        if (std::ranges::none_of(middle, is_special)) return has(text, middle);
    }
    return fnmatch(std::string(pattern).c_str(), std::string(text).c_str(), 0) == 0;
}

bool matches_any(const Strings& patterns, std::string_view text) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches(pattern, text); });
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_char(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool is_variable_name(std::string_view text) {
    return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_name_char);
}

bool consists_of(std::string_view text, std::string_view punctuation) {
    return std::ranges::all_of(text, [&](char c) { return is_name_char(c) || has(punctuation, {&c, 1}); });
}

bool is_plain_word(std::string_view text) { return !text.empty() && consists_of(text, "/.-+=:,@%"); }

std::optional<std::uint64_t> parse_number(std::string_view digits) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc() || end != digits.end()) return std::nullopt;
    return value;
}

}  // namespace imgcheck
