#pragma once

#include "dockerfile/parser.hpp"

// Edits of a Dockerfile's bytes. Each returns the new source, in which nothing else has changed.
namespace imgcheck {

/// Replaces the range [begin, end) of an instruction's arguments. Comment lines inside the range are kept.
std::string splice(const Dockerfile& file, const Instruction& instruction, std::size_t begin, std::size_t end,
                   std::string_view text);

/// Adds whole lines after an instruction.
std::string insert_after(const Dockerfile& file, const Instruction& instruction, const Strings& new_lines);

/// Replaces an instruction by whole lines, or by none.
std::string replace_instruction(const Dockerfile& file, const Instruction& instruction, const Strings& new_lines);

/// A patch that `git apply` takes. Empty if nothing differs.
std::string unified_diff(const std::string& path, std::string_view old_text, std::string_view new_text);

}  // namespace imgcheck
