#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// Splits shell source into words and operators. Words keep their quotes and substitutions; comments and here-document
/// bodies are dropped, and a newline is the operator ";".
Strings shell_tokens(std::string_view source);
/// The same, each with the offset at which it starts.
std::vector<std::pair<std::string, std::size_t>> placed_shell_tokens(std::string_view source);
bool is_shell_operator(std::string_view token);

/// Splits at spaces and removes quotes, as a shell would, but substitutes nothing. Nothing if a quote is not closed.
std::optional<Strings> split_command(std::string_view text);

/// One word for a POSIX shell, quoted only if it must be.
std::string shell_quote(std::string_view word);
/// Each word so, with spaces between them.
std::string quoted_words(Strings arguments);

}  // namespace imgcheck
