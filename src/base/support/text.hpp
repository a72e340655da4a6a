#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace imgcheck {

using Strings = std::vector<std::string>;

/// Splits at each of `separators`, keeping empty pieces. Empty text has no pieces.
Strings split(std::string_view text, std::string_view separators);
/// Splits at each of `separators`, dropping empty pieces.
Strings words(std::string_view text, std::string_view separators = " \t\r\n");
/// Views of the lines of `text`, without their LF or CRLF.
std::vector<std::string_view> lines(std::string_view text);
std::string join(const Strings& pieces, std::string_view separator);

std::string_view trim(std::string_view text, std::string_view characters = " \t\r\n");
/// The text before the first `mark`, or all of it.
inline std::string_view before(std::string_view text, std::string_view mark) {
    return text.substr(0, mark.size() == 1 ? text.find(mark[0]) : text.find(mark));
}
/// The text after the first `mark`, or nothing.
std::string_view after(std::string_view text, std::string_view mark);
std::string lowercase(std::string_view text);
std::string uppercase(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

bool has(std::string_view text, std::string_view part);
/// Shell-style matching in which `*` also crosses slashes.
bool matches(std::string_view pattern, std::string_view text);
bool matches_any(const Strings& patterns, std::string_view text);

bool is_digit(char c);
/// A letter, a digit or an underscore.
bool is_name_char(char c);
bool is_variable_name(std::string_view text);
/// Whether `text` has only name characters and those of `punctuation`.
bool consists_of(std::string_view text, std::string_view punctuation);
/// Whether a shell or a Dockerfile reads it as one word with no quoting.
bool is_plain_word(std::string_view text);
std::optional<std::uint64_t> parse_number(std::string_view digits);

}  // namespace imgcheck
