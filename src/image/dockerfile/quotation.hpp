#pragma once

#include "dockerfile/parser.hpp"

// Instructions made fit to show. A secret can have any form, so only what is known to be harmless is kept: keywords,
// operators, the names of commands, flags, variables and packages, and paths. The rest becomes `…`.
namespace imgcheck {

/// An instruction, or a bare command, on one line. No word is shown that holds one of `secrets`.
std::string quote_instruction(std::string_view text, const Strings& secrets = {});

/// One line for each that the instruction has in the file.
Strings quote_lines(const Dockerfile& file, const Instruction& instruction);

/// The whole file, line for line.
std::string quote_file(const Dockerfile& file);

}  // namespace imgcheck
