#pragma once

#include "support/text.hpp"

// Scripts reduced to what bears on how a program starts. Values that could be secrets do not survive.
namespace imgcheck {

/// A script of the same structure, with marks in place of the words that are not kept. `variables` are patterns for
/// the variables whose values matter.
std::string reduce_shell_script(std::string_view source, const Strings& variables);

/// The `#!` line that starts `source`, with its carriage return if it has one.
std::string reduce_interpreter_line(std::string_view source);

/// What Windows line endings do to a script. A shell takes the carriage return for a part of each line's last word.
enum class LineEnds : std::uint8_t { harmless, harmful, fatal };
/// `kept` is what `reduce_shell_script` gave.
LineEnds line_ends_of(std::string_view kept);

}  // namespace imgcheck
