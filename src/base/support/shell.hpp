#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// Splits shell source into words and operators. Words keep their quotes and substitutions; comments and here-document
/// bodies are dropped, and a newline is the operator ";".
Strings shell_tokens(std::string_view source);
bool is_shell_operator(std::string_view token);

/// One word for a POSIX shell, quoted only if it must be.
std::string shell_quote(std::string_view word);

}  // namespace imgcheck
