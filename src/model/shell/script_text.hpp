#pragma once

#include "support/text.hpp"

// Scripts reduced to what bears on how a program starts. Values that could be secrets do not survive.
namespace imgcheck {

/// A script of the same structure, with marks in place of the words that are not kept. `variables` are patterns for
/// the variables whose values matter.
std::string reduce_shell_script(std::string_view source, const Strings& variables);

/// The `#!` line that starts `source`, with its carriage return if it has one.
std::string reduce_interpreter_line(std::string_view source);

}  // namespace imgcheck
