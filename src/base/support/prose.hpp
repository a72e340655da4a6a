#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// "a, b and c". Past `most` items: "a, b and 5 more".
std::string listing(Strings items, std::size_t most = 6, std::string_view conjunction = "and");
/// The same, with each item in backticks.
std::string code_listing(Strings items, std::size_t most = 6);
/// "1 error", "2 errors".
std::string counted(std::size_t count, std::string_view singular, std::string_view plural = {});
std::string human_size(std::uint64_t bytes);
/// Cuts text to at most `width` bytes and an ellipsis, at a character boundary.
std::string shortened(std::string_view text, std::size_t width);
/// Escapes control characters, direction overrides and invalid UTF-8, so that untrusted text cannot drive a terminal.
std::string printable(std::string_view text);
/// The length of the valid UTF-8 sequence that starts `text`, or 0.
std::size_t utf8_length(std::string_view text);
/// "; did you mean `x`?" when one of `choices` is close to `word`, else nothing.
std::string suggestion(std::string_view word, const Strings& choices);

}  // namespace imgcheck
